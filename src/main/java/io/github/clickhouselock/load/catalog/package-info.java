/** Not API. The ledger, the workspaces and the targets, as one server has them. */
@NullMarked
package io.github.clickhouselock.load.catalog;

import org.jspecify.annotations.NullMarked;
