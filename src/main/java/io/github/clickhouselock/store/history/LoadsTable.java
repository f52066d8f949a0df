package io.github.clickhouselock.store.history;

import io.github.clickhouselock.store.table.SideSchema;
import java.util.List;

/** The ledger of loads. It is declared here, below the loader, so that it is among the statements that create the tables. */
public final class LoadsTable {
    public static final SideSchema SCHEMA = new SideSchema(
            "loads",
            1,
            List.of(
                    "target String",
                    "id String",
                    "digest String",
                    "mode String",
                    "rows Int64",
                    "bytes Int64",
                    "outcome String",
                    "reason String",
                    "owner String",
                    "started_at DateTime64(6, 'UTC')",
                    "ended_at DateTime64(6, 'UTC')",
                    "version Int64"),
            name -> "ReplacingMergeTree(version) ORDER BY (target, id, outcome = 'rejected')",
            " SETTINGS index_granularity = 256, fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1, old_parts_lifetime = 0",
            SideSchema.Kind.ONE_SERVER);

    private LoadsTable() {}
}
