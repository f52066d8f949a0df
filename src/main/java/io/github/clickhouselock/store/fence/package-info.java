/** Internal: ends the statements that a holder's guard let in, before the next holder starts. Not a supported API. */
@NullMarked
package io.github.clickhouselock.store.fence;

import org.jspecify.annotations.NullMarked;
