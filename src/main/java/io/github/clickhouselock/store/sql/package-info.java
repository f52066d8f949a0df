/** Internal. SQL text, one statement on one connection, and what its failure means. */
@NullMarked
package io.github.clickhouselock.store.sql;

import org.jspecify.annotations.NullMarked;
