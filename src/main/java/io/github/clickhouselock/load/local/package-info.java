/** Not API. Commits and publishes a load into a table that is on one server. */
@NullMarked
package io.github.clickhouselock.load.local;

import org.jspecify.annotations.NullMarked;
