/** Reloads monthly partitions from three JVMs. {@code ReloadRoutes} is the part to copy; the rest stages the demo. */
@NullMarked
package io.github.clickhouselock.examples.reload;

import org.jspecify.annotations.NullMarked;
