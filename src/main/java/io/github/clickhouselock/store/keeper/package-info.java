/** Internal: the {@code keeper} protocol. Not a supported API. */
@NullMarked
package io.github.clickhouselock.store.keeper;

import org.jspecify.annotations.NullMarked;
