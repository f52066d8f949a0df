package io.github.clickhouselock.store.history;

import io.github.clickhouselock.store.table.SideSchema;
import java.util.List;

/** The rows that loads have left out. It is declared here, below the loader, so that it is among the statements that create the tables. */
public final class RejectsTable {
    public static final SideSchema SCHEMA = new SideSchema(
            "rejects",
            1,
            List.of(
                    "target String",
                    "id String",
                    "line UInt64",
                    "column String",
                    "value String",
                    "reason String",
                    "text String",
                    "written_at DateTime64(6, 'UTC')"),
            name -> "MergeTree ORDER BY (target, id, line)",
            " TTL toDateTime(written_at) + INTERVAL 90 DAY",
            SideSchema.Kind.ONE_SERVER);

    private RejectsTable() {}
}
