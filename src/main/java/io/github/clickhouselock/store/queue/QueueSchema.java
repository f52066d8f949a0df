package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.ServerFacts;
import io.github.clickhouselock.store.table.TableShape;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The {@code queue} table, format 1. */
public final class QueueSchema implements Schema {
    /** Longer than the longest lease, or the TTL could drop a tombstone and revive its claim. */
    private static final Duration SHORTEST_TTL = Duration.ofDays(2);

    private static final Logger LOG = LoggerFactory.getLogger(QueueSchema.class);
    private static final List<String> DURABLE =
            List.of("fsync_after_insert = 1", "fsync_part_directory = 1", "min_rows_to_fsync_after_merge = 1");

    /** Each insert and each merge is synced to disk, and the many parts that merges leave behind go quickly. */
    static final String SMALL_DURABLE_INSERTS = String.join(", ", DURABLE) + ","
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
                + " SETTINGS index_granularity = 256, " + SMALL_DURABLE_INSERTS
                + " COMMENT 'clickhouse-lock queue, format 1'";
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
    public void requireFitServer(Session session) throws SQLException {
        if (ServerFacts.isCloud(session)) {
            throw StoreException.refused("This is ClickHouse Cloud, where several servers would each grant a lock under"
                    + " protocol=queue, so no table was created; use protocol=keeper, or leave protocol unset");
        }
    }

    @Override
    public boolean reopen(Session session, TableShape shape) throws SQLException {
        List<String> statements = QueueClosing.reopening(shape);
        if (statements.isEmpty()) {
            return false;
        }
        alter(session, shape, statements, "was closed because its cluster chose another");
        LOG.info("Table {} is open again, because protocol=queue says that its server stands alone", shape.name());
        return true;
    }

    @Override
    public void mend(Session session, TableShape shape) throws SQLException {
        List<String> missing = DURABLE.stream()
                .filter(setting -> !(shape.definition() + ",").contains(setting + ","))
                .toList();
        if (!missing.isEmpty()) {
            alter(
                    session,
                    shape,
                    List.of("ALTER TABLE " + shape.name().sql() + " MODIFY SETTING " + String.join(", ", missing)),
                    "does not sync all its writes to disk, so a power loss could drop a held lock");
            LOG.info("Table {} now syncs all its writes to disk", shape.name());
        }
    }

    private static void alter(Session session, TableShape shape, List<String> statements, String defect)
            throws SQLException {
        try {
            for (String statement : statements) {
                session.executeRepeatable(statement + Session.PINNED);
            }
        } catch (SQLException e) {
            if (!ErrorCodes.MAY_NOT_ALTER.contains(Failures.code(e))) {
                throw e;
            }
            throw StoreException.refused("Table " + shape.name() + " " + defect + ", and this user may not alter it."
                    + " Other clients can go on while someone who may runs: " + String.join("; ", statements));
        }
    }
}
