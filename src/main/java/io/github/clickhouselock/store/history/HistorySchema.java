package io.github.clickhouselock.store.history;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.TableShape;
import java.util.List;

/** The history table, format 1. Its engine is not checked, so that a cluster can have a replicated one. */
public final class HistorySchema implements Schema {
    public static final String SUFFIX = "history";

    private static final String COMMENT = "clickhouse-lock history, format 1";
    private static final List<String> COLUMNS = List.of(
            "ended_at DateTime64(6, 'UTC')",
            "name String",
            "owner String",
            "token Nullable(Int64)",
            "waited_ms Int64",
            "held_ms Int64",
            "outcome String",
            "id String",
            "retention_s Int64");

    @Override
    public String user() {
        return "the table of history";
    }

    @Override
    public List<String> columns() {
        return COLUMNS;
    }

    @Override
    public String ddl(TableName name) {
        return "CREATE TABLE IF NOT EXISTS " + name.sql() + " (" + String.join(", ", COLUMNS)
                + ") ENGINE = ReplacingMergeTree ORDER BY (name, ended_at, id)"
                + " TTL toDateTime(ended_at) + toIntervalSecond(retention_s) COMMENT " + Sql.literal(COMMENT);
    }

    @Override
    public void accept(TableShape shape) {
        if (!shape.comment().equals(COMMENT)) {
            throw shape.refusal(
                    "this release writes '" + COMMENT + "', and its comment says " + Text.quote(shape.comment()));
        }
    }

    @Override
    public List<String> probes(TableName name, boolean first) {
        return List.of();
    }

    @Override
    public boolean spansServers() {
        return true;
    }
}
