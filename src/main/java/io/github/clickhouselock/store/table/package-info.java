/** Internal. The lock's own tables: their schemas, and the checks before their first use. */
@NullMarked
package io.github.clickhouselock.store.table;

import org.jspecify.annotations.NullMarked;
