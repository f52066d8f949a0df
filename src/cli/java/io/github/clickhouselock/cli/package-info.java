/** The {@code clickhouse-lock} command. */
@NullMarked
package io.github.clickhouselock.cli;

import org.jspecify.annotations.NullMarked;
