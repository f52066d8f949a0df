/** The table of finished holds and failed waits. */
@NullMarked
package io.github.clickhouselock.store.history;

import org.jspecify.annotations.NullMarked;
