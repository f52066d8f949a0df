package io.github.clickhouselock.load.model;

import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Set;

/**
 * A table that is about to be loaded.
 *
 * @param ordered those among it and its views' tables in which a later row wins over an earlier one
 * @param views for an operator, each view with the table that it fills
 */
public record Target(TableRef table, Definitions definitions, Set<TableName> ordered, List<String> views) {
    public TableName name() {
        return table.name();
    }
}
