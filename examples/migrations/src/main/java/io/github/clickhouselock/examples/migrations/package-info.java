/** Flyway migrations under the lock. */
@NullMarked
package io.github.clickhouselock.examples.migrations;

import org.jspecify.annotations.NullMarked;
