/** Checks that this build keeps the API, the options and the tables of the 1.0.0 release. */
@NullMarked
package io.github.clickhouselock.compat;

import org.jspecify.annotations.NullMarked;
