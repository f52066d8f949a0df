package io.github.clickhouselock.store.sql;

import io.github.clickhouselock.internal.Text;

/** A table in a known database. */
public record TableName(String database, String table) {
    public String sql() {
        return Sql.identifier(database) + "." + Sql.identifier(table);
    }

    /** The {@code FROM} and {@code WHERE} of a query for its row in {@code system.tables}. */
    public String catalogRow() {
        return "FROM system.tables WHERE database = " + Sql.literal(database) + " AND name = " + Sql.literal(table);
    }

    /** A query that returns a row only then. */
    public String ifInReplicatedDatabase() {
        return "SELECT 1 FROM system.databases WHERE name = " + Sql.literal(database) + " AND engine = 'Replicated'";
    }

    /** The table that is named after this one. */
    public TableName beside(String suffix) {
        return new TableName(database, table + "_" + suffix);
    }

    @Override
    public String toString() {
        return Text.quote(database + "." + table);
    }
}
