/** Internal: JDBC access with deadlines, batches and pinned settings. Not a supported API. */
@NullMarked
package io.github.clickhouselock.store.jdbc;

import org.jspecify.annotations.NullMarked;
