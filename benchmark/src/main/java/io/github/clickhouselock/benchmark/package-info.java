/** The benchmark: the same work on our protocols, on other locks, and on the bare statements. */
@NullMarked
package io.github.clickhouselock.benchmark;

import org.jspecify.annotations.NullMarked;
