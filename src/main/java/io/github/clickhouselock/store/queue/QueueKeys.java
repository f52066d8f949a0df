package io.github.clickhouselock.store.queue;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.jdbc.Batcher;
import io.github.clickhouselock.store.jdbc.Database;
import io.github.clickhouselock.store.jdbc.Schema;
import io.github.clickhouselock.store.jdbc.SideSchema;
import io.github.clickhouselock.store.jdbc.Sql;
import io.github.clickhouselock.store.jdbc.Table;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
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
            false);
    private static final String COLUMNS = " (name, finished, retention_ms)";

    private final Table table;
    private final Batcher<String, Map<String, Mark>> reads;
    private final Batcher<Mark, Void> writes;

    public QueueKeys(Loop loop, Database database) {
        table = database.beside("keys", SCHEMA);
        reads = new Batcher<>(loop, name -> name, this::select);
        writes = new Batcher<>(loop, Mark::name, this::insert);
    }

    /** {@code time} is the retention in a row to write, and when it was written in one that was read. */
    private record Mark(String name, boolean finished, long time) {}

    @Override
    public CompletableFuture<Boolean> isFinished(String name, long token) {
        return reads.submit(name).thenApply(marks -> {
            Mark newest = marks.get(name);
            return newest != null && newest.finished();
        });
    }

    @Override
    public CompletableFuture<Void> reclaimIfDue(Duration retention) {
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> finish(String name, Duration retention) {
        return writes.submit(new Mark(name, true, retention.toMillis()));
    }

    // It is kept for the whole retention, or the TTL could drop it before a merge had dropped the mark.
    @Override
    public CompletableFuture<Void> forget(String name, Duration retention) {
        return writes.submit(new Mark(name, false, retention.toMillis()));
    }

    @Override
    public CompletableFuture<Void> forgetAll(String prefix, Duration retention) {
        return table.execute(into -> "INSERT INTO " + into.sql() + COLUMNS + " SELECT name, 0, retention_ms FROM "
                + into.sql() + " WHERE finished AND startsWith(name, " + Sql.literal(prefix) + ")" + Sql.PINNED);
    }

    private CompletableFuture<Map<String, Mark>> select(List<String> names) {
        return table.run((session, shape) -> session
                .query(
                        "SELECT name, finished, retention_ms, toUnixTimestamp64Micro(written_at), " + Sql.NOW + " FROM "
                                + shape.name().sql() + " WHERE name IN " + Sql.literals(names),
                        row -> new Mark(
                                row.getString(1),
                                row.getInt(2) == 1 && row.getLong(4) + row.getLong(3) * 1000 > row.getLong(5),
                                row.getLong(4)))
                .stream()
                .collect(Collectors.toMap(
                        Mark::name, mark -> mark, BinaryOperator.maxBy(Comparator.comparingLong(Mark::time)))));
    }

    private CompletableFuture<Void> insert(List<Mark> marks) {
        return table.execute(into -> "INSERT INTO " + into.sql() + COLUMNS + Sql.PINNED + " VALUES "
                + marks.stream()
                        .map(mark -> "(" + Sql.literal(mark.name()) + "," + (mark.finished() ? 1 : 0) + ","
                                + mark.time() + ")")
                        .collect(Collectors.joining(",")));
    }
}
