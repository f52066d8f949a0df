/** Internal. URLs, TLS and connections, with no deadline or setting of their own. */
@NullMarked
package io.github.clickhouselock.store.connect;

import org.jspecify.annotations.NullMarked;
