package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.jdbc.Schema;
import io.github.clickhouselock.store.jdbc.Sql;
import io.github.clickhouselock.store.jdbc.TableName;
import io.github.clickhouselock.store.jdbc.TableShape;
import java.time.Duration;
import java.util.List;

/** The {@code queue} table, format 1. */
public final class QueueSchema implements Schema {
    /** Longer than the longest lease, or the TTL could drop a tombstone and revive its claim. */
    private static final Duration SHORTEST_TTL = Duration.ofDays(2);

    /** Each insert is synced to disk, and the many parts that merges leave behind go quickly. */
    static final String SMALL_DURABLE_INSERTS = "fsync_after_insert = 1, fsync_part_directory = 1,"
            + " old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 5,"
            + " cleanup_delay_period_random_add = 0";

    private static final String LOCKED_AT = "locked_at DateTime64(6, 'UTC')";
    private static final List<String> COLUMNS = List.of(
            "state_id String",
            "client_id String",
            "version UInt64",
            "state String",
            "lock_id String",
            "owner String",
            LOCKED_AT,
            "lease_us Int64",
            "ticket Int64",
            "held_since Int64",
            "token Int64",
            "permits UInt32",
            "behind String");

    @Override
    public String user() {
        return "protocol=queue";
    }

    @Override
    public List<String> columns() {
        return COLUMNS;
    }

    @Override
    public String ddl(TableName name) {
        return "CREATE TABLE IF NOT EXISTS " + name.sql() + " ("
                + String.join(", ", COLUMNS).replace(LOCKED_AT, LOCKED_AT + " DEFAULT now64(6)")
                + ") ENGINE = ReplacingMergeTree(version) ORDER BY (state_id, client_id)"
                + " TTL toDateTime(locked_at) + INTERVAL 3 DAY"
                + " SETTINGS index_granularity = 256, " + SMALL_DURABLE_INSERTS;
    }

    @Override
    public void accept(TableShape shape) {
        if (shape.engine().matches("Replicated.*|Shared.*|Distributed")) {
            throw shape.refusal("its engine is " + shape.engine() + ", on which two servers could both grant a lock."
                    + " protocol=queue needs one server; use protocol=keeper for several");
        }

        if (!shape.definition().startsWith("ReplacingMergeTree(version) ORDER BY (state_id, client_id)")) {
            throw shape.refusal("it must be ReplacingMergeTree(version) ORDER BY (state_id, client_id), and is "
                    + Text.oneLine(shape.definition()));
        }
        if (shape.ttl().orElse(SHORTEST_TTL).compareTo(SHORTEST_TTL) < 0) {
            throw shape.refusal("its TTL is under 2 days, so it could drop the row of a live lease");
        }
    }

    @Override
    public String probe(TableName name) {
        return "INSERT INTO " + name.sql() + " (state_id) SELECT '' WHERE 0" + Sql.PINNED;
    }
}
