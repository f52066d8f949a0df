/** Not API. Writes and reads the history of holds. */
@NullMarked
package io.github.clickhouselock.history;

import org.jspecify.annotations.NullMarked;
