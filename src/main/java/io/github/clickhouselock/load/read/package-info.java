/** Not API. Turns a body into the statement and the bytes with which ClickHouse reads it, and explains what it refuses. */
@NullMarked
package io.github.clickhouselock.load.read;

import org.jspecify.annotations.NullMarked;
