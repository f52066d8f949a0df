/** Internal: what a protocol implements, and the pieces that protocols share. Not a supported API. */
@NullMarked
package io.github.clickhouselock.store;

import org.jspecify.annotations.NullMarked;
