/** Micrometer meters. Needs {@code micrometer-core}, which is optional. */
@NullMarked
package io.github.clickhouselock.micrometer;

import org.jspecify.annotations.NullMarked;
