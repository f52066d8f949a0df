/** Internal: the {@code classic} protocol, which shares its table with Meltano. Not a supported API. */
@NullMarked
package io.github.clickhouselock.store.classic;

import org.jspecify.annotations.NullMarked;
