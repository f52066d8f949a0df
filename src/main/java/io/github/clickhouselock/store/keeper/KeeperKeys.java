package io.github.clickhouselock.store.keeper;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.jdbc.Batcher;
import io.github.clickhouselock.store.jdbc.Database;
import io.github.clickhouselock.store.jdbc.Schema;
import io.github.clickhouselock.store.jdbc.SideSchema;
import io.github.clickhouselock.store.jdbc.Sql;
import io.github.clickhouselock.store.jdbc.Table;
import io.github.clickhouselock.store.jdbc.TableName;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Finished keys under {@code keeper}: a fixed number of rows, each with the names and expiry times of its keys. A node
 * for each key would have to be scanned to be counted or reclaimed, which takes Keeper too long.
 */
public final class KeeperKeys implements KeyStore {
    private static final Logger LOG = LoggerFactory.getLogger(KeeperKeys.class);
    private static final int BUCKETS = 512;
    private static final int BUCKET_BYTES = 32_000;
    /** Keeper drops the connection on a request of over a megabyte. */
    private static final int BUCKETS_PER_UPDATE = 16;

    private static final int TRIES = 4;
    private static final long LONGEST_BETWEEN_SWEEPS = TimeUnit.HOURS.toNanos(1);
    private static final String LIVE = "m.2 > " + Sql.NOW;
    public static final Schema SCHEMA = new SideSchema(
            "keys",
            1,
            List.of("bucket UInt32", "marks Array(Tuple(String, Int64))"),
            name -> KeeperSchema.engine(name) + " PRIMARY KEY bucket",
            "",
            true);

    private final Loop loop;
    private final Table table;
    private final String lockTable;
    private final Batcher<Lookup, Map<Integer, Found>> reads;
    private final Batcher<Mark, Void> writes;
    private boolean rowsExist;
    private long sweptAt;

    public KeeperKeys(Loop loop, Database database) {
        this.loop = loop;
        table = database.beside("keys", SCHEMA);
        lockTable = database.lockTable();
        reads = new Batcher<>(loop, Lookup::name, this::select);
        writes = new Batcher<>(loop, Mark::name, this::write);
        sweptAt = loop.nanoTime() - LONGEST_BETWEEN_SWEEPS;
    }

    private record Lookup(String name, long token) {}

    /** A retention of zero forgets the key. */
    private record Mark(String name, Duration retention) {}

    private record Found(Set<String> finished, long bytes) {}

    private static int bucketOf(String name) {
        CRC32 hash = new CRC32();
        hash.update(name.getBytes(UTF_8));
        return (int) (hash.getValue() % BUCKETS);
    }

    @Override
    public CompletableFuture<Boolean> isFinished(String name, long token) {
        return reads.submit(new Lookup(name, token)).thenApply(buckets -> {
            Found found = buckets.getOrDefault(bucketOf(name), new Found(Set.of(), 0));
            boolean finished = found.finished().contains(name);
            // Refused as it is about to start, and not when its work is done.
            if (!finished && token != 0 && found.bytes() >= BUCKET_BYTES) {
                throw StoreException.refused(
                        "No room to remember key " + Text.quote(name) + ": the keeper protocol keeps "
                                + BUCKET_BYTES + " bytes of finished keys in each of " + BUCKETS
                                + " buckets. Shorten retention or the keys, or use a second lock table");
            }
            return finished;
        });
    }

    @Override
    public CompletableFuture<Void> finish(String name, Duration retention) {
        return writes.submit(new Mark(name, retention));
    }

    @Override
    public CompletableFuture<Void> forget(String name, Duration retention) {
        return writes.submit(new Mark(name, Duration.ZERO));
    }

    @Override
    public CompletableFuture<Void> forgetAll(String prefix, Duration retention) {
        return dropWhere("startsWith(m.1, " + Sql.literal(prefix) + ")");
    }

    // Every write drops its buckets' expired keys. This is for the buckets that nobody writes to.
    @Override
    public CompletableFuture<Void> reclaimIfDue(Duration retention) {
        if (loop.nanoTime() - sweptAt >= Math.min(retention.toNanos(), LONGEST_BETWEEN_SWEEPS)) {
            sweptAt = loop.nanoTime();
            dropWhere("NOT " + LIVE).exceptionally(failure -> {
                LOG.debug("Could not reclaim expired keys", failure);
                return null;
            });
        }
        return completedFuture(null);
    }

    private CompletableFuture<Void> dropWhere(String condition) {
        return table.run((session, shape) -> session.query(
                        "SELECT bucket FROM " + shape.name().sql() + " WHERE arrayExists(m -> " + condition
                                + ", marks)",
                        row -> row.getInt(1)))
                .thenCompose(buckets -> update(buckets, some -> "arrayFilter(m -> NOT (" + condition + "), marks)"));
    }

    private CompletableFuture<Map<Integer, Found>> select(List<Lookup> lookups) {
        Map<String, Long> tokens = lookups.stream()
                .filter(lookup -> lookup.token() != 0)
                .collect(Collectors.toMap(Lookup::name, Lookup::token, Math::max));
        List<String> names = lookups.stream().map(Lookup::name).toList();
        return table.run((session, shape) -> session
                .query(
                        "SELECT bucket, arrayStringConcat(arrayMap(m -> hex(m.1), arrayFilter(m -> m.1 IN "
                                + Sql.literals(names)
                                + " AND " + LIVE + ", marks)), ' '), arraySum(m -> if(" + LIVE
                                + ", length(m.1) + 10, 0), marks)"
                                + Freshness.check(new TableName(shape.name().database(), lockTable), tokens) + " FROM "
                                + shape.name().sql() + " WHERE bucket IN ("
                                + Freshness.list(names.stream()
                                        .map(KeeperKeys::bucketOf)
                                        .distinct()
                                        .toList()) + ")",
                        row -> Map.entry(
                                row.getInt(1),
                                new Found(
                                        Stream.of(row.getString(2).split(" ", -1))
                                                .map(Sql::fromHex)
                                                .collect(Collectors.toSet()),
                                        row.getLong(3))))
                .stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    private CompletableFuture<Void> write(List<Mark> marks) {
        Map<String, Mark> latest =
                marks.stream().collect(Collectors.toMap(Mark::name, mark -> mark, (first, last) -> last));
        Map<Integer, List<Mark>> byBucket =
                latest.values().stream().collect(Collectors.groupingBy(mark -> bucketOf(mark.name())));
        return createRows()
                .thenCompose(created -> update(
                        List.copyOf(byBucket.keySet()),
                        some -> replacing(some.stream()
                                .flatMap(bucket -> byBucket.getOrDefault(bucket, List.of()).stream())
                                .toList())));
    }

    /** Each name is written once, because a statement may have only 256 KiB. */
    private static String replacing(List<Mark> marks) {
        String changes = marks.stream()
                .map(mark -> "(" + Sql.literal(mark.name()) + ",toInt64("
                        + mark.retention().toMillis() + "))")
                .collect(Collectors.joining(",", "[", "]"));
        return "arrayMap(c -> arrayConcat(arrayFilter(m -> " + LIVE
                + " AND NOT has(arrayMap(n -> n.1, c), m.1), marks),"
                + " arrayMap(n -> (n.1, " + Sql.NOW + " + n.2 * 1000), arrayFilter(n -> n.2 > 0 AND CRC32(n.1) % "
                + BUCKETS
                + " = bucket, c))), [" + changes + "])[1]";
    }

    // An update passes over a missing row in silence. Strict mode keeps this from emptying one that another client
    // made.
    private CompletableFuture<Void> createRows() {
        return rowsExist
                ? completedFuture(null)
                : retrying(
                                into -> "INSERT INTO " + into.sql() + " (bucket) SELECT number FROM numbers(" + BUCKETS
                                        + ") WHERE number NOT IN (SELECT bucket FROM " + into.sql() + ")"
                                        + KeeperSql.STRICT,
                                1)
                        .thenRun(() -> rowsExist = true);
    }

    private CompletableFuture<Void> update(List<Integer> buckets, Function<List<Integer>, String> marks) {
        CompletableFuture<Void> done = completedFuture(null);
        for (int from = 0; from < buckets.size(); from += BUCKETS_PER_UPDATE) {
            List<Integer> some = buckets.subList(from, Math.min(buckets.size(), from + BUCKETS_PER_UPDATE));
            done = done.thenCompose(earlier -> retrying(
                    into -> "ALTER TABLE " + into.sql() + " UPDATE marks = " + marks.apply(some) + " WHERE bucket IN ("
                            + Freshness.list(some) + ")" + KeeperSql.STRICT,
                    1));
        }
        return done;
    }

    /** Each of these statements edits whatever is there, so it can be sent again after a conflict. */
    private CompletableFuture<Void> retrying(Function<TableName, String> statement, int tries) {
        return JdbcKeeperTable.write(table, statement).thenCompose(applied -> {
            if (!applied && tries == TRIES) {
                throw StoreException.unavailable(
                        "Keeper did not confirm " + TRIES + " updates of the finished keys in a row");
            }
            return applied ? completedFuture(null) : retrying(statement, tries + 1);
        });
    }
}
