/** Internal. How the lock's statements run: off the loop, within a deadline, with pinned settings and failover. */
@NullMarked
package io.github.clickhouselock.store.session;

import org.jspecify.annotations.NullMarked;
