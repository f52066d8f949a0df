/** A real ClickHouse for tests and examples. Start at {@link io.github.clickhouselock.testkit.ClickHouseServer}. */
@NullMarked
package io.github.clickhouselock.testkit;

import org.jspecify.annotations.NullMarked;
