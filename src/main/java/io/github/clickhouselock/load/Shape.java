package io.github.clickhouselock.load;

import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A table, and the views and tables that a load into it must also fill.
 *
 * @param tables that table first
 * @param obstacles for each view that cannot be kept in step, its name and the reason
 * @param watched every table and view whose definition this depends on
 */
record Shape(
        List<Table> tables,
        List<View> views,
        List<Column> columns,
        List<Column> partitionColumns,
        List<String> obstacles,
        Map<TableName, Described> watched) {
    /** {@code views} tells each view that reads it, together with that view's table, from any that is made later. */
    record Table(Described described, Set<String> views) {
        TableName name() {
            return described.name();
        }
    }

    /** From and to are places in {@code tables}. */
    record View(ViewQuery query, int from, int to) {}

    Described root() {
        return tables.get(0).described();
    }

    long fingerprint() {
        return watched.values().stream().mapToLong(Described::fingerprint).sum();
    }

    /** An SQL condition that fails once one of the tables has been altered, or has gained a view. */
    String isUnchanged() {
        return "(SELECT throwIf(sum(" + Described.FINGERPRINT + ") != " + fingerprint()
                + ", 'A table of the load was altered') = 0 FROM system.tables WHERE "
                + Home.among("name", watched.keySet()) + ")";
    }

    boolean keepsOrder(TableName table) {
        Described described = watched.get(table);
        return described != null && described.keepsOrder();
    }

    /** For an operator: each view, and the table that it fills. */
    List<String> viewsAndTheirTables() {
        return watched.values().stream()
                .flatMap(view -> view.into().map(into -> into + " (view " + view.name() + ")").stream())
                .sorted()
                .toList();
    }
}
