/** Internal: the {@code queue} protocol. Not a supported API. */
@NullMarked
package io.github.clickhouselock.store.queue;

import org.jspecify.annotations.NullMarked;
