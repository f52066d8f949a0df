/** Not API. Moves what a lock table remembers to a new one, for the command line. */
@NullMarked
package io.github.clickhouselock.migration;

import org.jspecify.annotations.NullMarked;
