package io.github.clickhouselock.load.model;

import io.github.clickhouselock.store.sql.TableName;

/**
 * A table as it is now.
 *
 * @param identity stays with it through a {@code RENAME} or an {@code EXCHANGE}
 * @param keepsRows false for a {@code Null} table
 */
public record TableRef(TableName name, String identity, boolean keepsRows) {}
