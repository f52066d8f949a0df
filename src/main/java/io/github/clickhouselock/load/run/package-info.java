/** Not API. An attempt, recovery, sweeping and their decisions. It has no SQL, and reaches the server through {@link io.github.clickhouselock.load.run.LoadStore}. */
@NullMarked
package io.github.clickhouselock.load.run;

import org.jspecify.annotations.NullMarked;
