/** Not API. A load, its plan, its manifest and what the ledger says of it, as values. */
@NullMarked
package io.github.clickhouselock.load.model;

import org.jspecify.annotations.NullMarked;
