/** Internal: waiting, local queueing, renewal and deadlines, with no SQL and no Camel. Not a supported API. */
@NullMarked
package io.github.clickhouselock.engine;

import org.jspecify.annotations.NullMarked;
