package io.github.clickhouselock.store.queue;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.Schema;
import io.github.clickhouselock.store.table.SideSchema;
import io.github.clickhouselock.store.table.Table;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BinaryOperator;
import java.util.stream.Collectors;

/** Finished keys under {@code queue}: a row for each, which the table's TTL reclaims. */
public final class QueueKeys implements KeyStore {
    // Small blocks, because a batch looks up keys that lie all over a large table.
    public static final Schema SCHEMA = new SideSchema(
            "keys",
            1,
            List.of("name String", "finished UInt8", "retention_ms Int64", "written_at DateTime64(6, 'UTC')"),
            name -> "ReplacingMergeTree(written_at) ORDER BY name",
            " TTL toDateTime(written_at) + toIntervalSecond(intDiv(retention_ms, 1000) + 2)"
                    + " SETTINGS index_granularity = 64, min_compress_block_size = 4096, merge_with_ttl_timeout = 3600,"
                    + " " + QueueSchema.SMALL_DURABLE_INSERTS,
            SideSchema.Kind.ONE_SERVER);
    private static final String COLUMNS = " (name, finished, retention_ms)";
    private static final String STAMPED_COLUMNS = " (name, finished, retention_ms, written_at)";

    private final Table table;
    private final Batcher<String, Map<String, Found>> reads;
    private final Batcher<Values, Void> marks;
    /** Rows with a time of their own. That needs an expression, which would slow down the plain ones. */
    private final Batcher<Values, Void> amendments;

    public QueueKeys(Loop loop, Database database) {
        table = database.beside("keys", SCHEMA);
        reads = new Batcher<>(loop, name -> name, this::select);
        marks = new Batcher<>(loop, Values::name, rows -> insert(COLUMNS, rows));
        amendments = new Batcher<>(loop, row -> row.name() + row.rest(), rows -> insert(STAMPED_COLUMNS, rows));
    }

    /** A mark's version is the time of its row. */
    private record Found(Mark mark, boolean finished) {}

    private record Values(String name, String rest) {}

    @Override
    public CompletableFuture<Optional<Mark>> find(String name, long token) {
        return reads.submit(name)
                .thenApply(newest -> Optional.ofNullable(newest.get(name))
                        .filter(Found::finished)
                        .map(Found::mark)
                        .filter(mark -> mark.expiresAt() > mark.seenAt()));
    }

    @Override
    public CompletableFuture<Void> reclaimIfDue(Duration retention) {
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<List<Mark>> list(String prefix, String after, int most) {
        return table.run((session, shape) -> session.query(
                "SELECT name, toUnixTimestamp64Micro(written_at) AS version, version + retention_ms * 1000 AS expiry, "
                        + Sql.NOW + " AS now FROM " + shape.name().sql() + " FINAL WHERE startsWith(name, "
                        + Sql.literal(prefix)
                        + ") AND name > " + Sql.literal(after) + " AND finished AND expiry > now ORDER BY name LIMIT "
                        + most,
                row -> new Mark(row.getString(1), row.getLong(2), row.getLong(3), row.getLong(4))));
    }

    @Override
    public CompletableFuture<Void> finish(String name, Duration retention) {
        return marks.submit(new Values(name, "1," + retention.toMillis()));
    }

    @Override
    public CompletableFuture<Void> prolong(List<Mark> due, Duration retention) {
        return CompletableFuture.allOf(
                due.stream().map(mark -> prolongOne(mark, retention)).toArray(CompletableFuture<?>[]::new));
    }

    // It follows the mark by a microsecond, so any row that forgets the mark is newer.
    private CompletableFuture<Void> prolongOne(Mark mark, Duration retention) {
        long age = (mark.seenAt() - mark.version()) / 1000;
        return amend(mark, true, age + retention.toMillis(), mark.version() + 1);
    }

    // It is kept for the mark's whole retention, or the TTL could drop it before a merge had dropped the mark.
    @Override
    public CompletableFuture<Void> forget(Mark mark) {
        long retention = (mark.expiresAt() - mark.version()) / 1000;
        return amend(mark, false, retention, Math.max(mark.seenAt(), mark.version() + 2));
    }

    private CompletableFuture<Void> amend(Mark mark, boolean finished, long retentionMillis, long writtenAt) {
        return amendments.submit(
                new Values(mark.name(), (finished ? "1," : "0,") + retentionMillis + "," + time(writtenAt)));
    }

    @Override
    public CompletableFuture<Void> forgetAll(String prefix) {
        return table.run((session, shape) -> session.serverTime())
                .thenCompose(now -> table.execute(into -> "INSERT INTO " + into.sql() + STAMPED_COLUMNS
                        + " SELECT name, 0, retention_ms, " + time(now) + " FROM " + into.sql()
                        + " WHERE finished AND startsWith(name, " + Sql.literal(prefix) + ")" + Session.PINNED));
    }

    private static String time(long micros) {
        return "fromUnixTimestamp64Micro(toInt64(" + micros + "))";
    }

    private CompletableFuture<Map<String, Found>> select(List<String> names) {
        return table.run((session, shape) -> session
                .query(
                        "SELECT name, finished, retention_ms, toUnixTimestamp64Micro(written_at), " + Sql.NOW + " FROM "
                                + shape.name().sql() + " WHERE name IN " + Sql.literals(names),
                        row -> new Found(
                                new Mark(
                                        row.getString(1),
                                        row.getLong(4),
                                        row.getLong(4) + row.getLong(3) * 1000,
                                        row.getLong(5)),
                                row.getInt(2) == 1))
                .stream()
                .collect(Collectors.toMap(
                        found -> found.mark().name(),
                        found -> found,
                        BinaryOperator.maxBy(
                                Comparator.comparingLong(found -> found.mark().version())))));
    }

    private CompletableFuture<Void> insert(String columns, List<Values> rows) {
        return table.execute(into -> "INSERT INTO " + into.sql() + columns + Session.PINNED + " VALUES "
                + rows.stream()
                        .map(row -> "(" + Sql.literal(row.name()) + "," + row.rest() + ")")
                        .collect(Collectors.joining(",")));
    }
}
