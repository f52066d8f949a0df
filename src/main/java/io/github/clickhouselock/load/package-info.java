/** Loads that land exactly once. Start with {@link io.github.clickhouselock.load.Loader}. */
@NullMarked
package io.github.clickhouselock.load;

import org.jspecify.annotations.NullMarked;
