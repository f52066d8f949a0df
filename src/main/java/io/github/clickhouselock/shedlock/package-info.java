/** The lock as a provider for ShedLock. */
@NullMarked
package io.github.clickhouselock.shedlock;

import org.jspecify.annotations.NullMarked;
