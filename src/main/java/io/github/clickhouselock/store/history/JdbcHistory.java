package io.github.clickhouselock.store.history;

import io.github.clickhouselock.store.HistoryStore;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.session.SideTableFailure;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.SideSchema;
import io.github.clickhouselock.store.table.Table;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** History in a table beside the lock table. */
public final class JdbcHistory implements HistoryStore {
    public static final SideSchema SCHEMA = new SideSchema(
            "history",
            1,
            List.of(
                    "ended_at DateTime64(6, 'UTC')",
                    "name String",
                    "owner String",
                    "token Nullable(Int64)",
                    "waited_ms Int64",
                    "held_ms Int64",
                    "outcome String",
                    "id String",
                    "retention_s Int64"),
            name -> "ReplacingMergeTree ORDER BY (name, ended_at, id)",
            " TTL toDateTime(ended_at) + toIntervalSecond(retention_s)",
            SideSchema.Kind.ANY_ENGINE);

    private static final int NO_SUCH_TABLE = 60;
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss.SSSSSS", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private final Database database;
    private final Table table;

    /** {@code database} has connections and threads of its own, so that no trouble here reaches a lock. */
    public JdbcHistory(Database database) {
        this.database = database;
        table = database.beside(SCHEMA.holds(), SCHEMA);
    }

    @Override
    public CompletableFuture<Void> append(List<Entry> entries, Duration retention) {
        return table.execute(into -> "INSERT INTO " + into.sql()
                + " (ended_at, name, owner, token, waited_ms, held_ms, outcome, id, retention_s)" + Session.PINNED
                + " VALUES "
                + entries.stream().map(entry -> values(entry, retention)).collect(Collectors.joining(",")));
    }

    private static String values(Entry entry, Duration retention) {
        return "('" + TIME.format(entry.endedAt()) + "'," + Sql.literal(entry.name()) + "," + Sql.literal(entry.owner())
                + ","
                + (entry.token() == 0 ? "NULL" : entry.token()) + "," + entry.waitedMillis() + "," + entry.heldMillis()
                + ","
                + Sql.literal(entry.outcome()) + "," + Sql.literal(entry.id()) + "," + retention.toSeconds() + ")";
    }

    // A reader creates nothing, and so needs no grant but SELECT.
    @Override
    public CompletableFuture<List<Entry>> read(Scope scope, Instant since, int most) {
        return database.jdbc().run(session -> {
            TableName from = database.locate(session, database.nameBeside(SCHEMA.holds()));
            try {
                return session.query(
                        "SELECT id, toUnixTimestamp64Micro(ended_at) AS micros, name, owner, ifNull(token, 0), waited_ms, held_ms, outcome FROM "
                                + from.sql() + " WHERE " + Sql.inScope("name", scope) + " AND micros >= "
                                + micros(since)
                                + " AND micros + retention_s * 1000000 > " + Sql.NOW
                                + " ORDER BY micros DESC LIMIT 1 BY id LIMIT " + most,
                        JdbcHistory::entry);
            } catch (SQLException e) {
                if (Failures.code(e) == NO_SUCH_TABLE) {
                    return List.of();
                }
                throw new SideTableFailure(SCHEMA.user(), from.table(), e);
            }
        });
    }

    private static long micros(Instant time) {
        return time.isBefore(Instant.EPOCH) ? 0 : TimeUnit.MICROSECONDS.convert(Duration.between(Instant.EPOCH, time));
    }

    private static Entry entry(ResultRow row) throws SQLException {
        return new Entry(
                row.getString(1),
                Instant.EPOCH.plus(row.getLong(2), ChronoUnit.MICROS),
                row.getString(3),
                row.getString(4),
                row.getLong(5),
                row.getLong(6),
                row.getLong(7),
                row.getString(8));
    }

    @Override
    public void close() {
        table.close();
    }
}
