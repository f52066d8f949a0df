package io.github.clickhouselock.store.keeper;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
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
    static final int BUCKETS = 512;
    static final int BUCKET_BYTES = 32_000;
    /** Keeper drops the connection on a request of over a megabyte. */
    private static final int BUCKETS_PER_UPDATE = 16;

    private static final int TRIES = 4;
    private static final long LONGEST_BETWEEN_SWEEPS = TimeUnit.HOURS.toNanos(1);
    private static final String LIVE = "m.2 > " + Sql.NOW;
    /** A mark's version is the fraction of a second in its expiry, which prolonging it leaves as it is. */
    private static final long SECOND = TimeUnit.SECONDS.toMicros(1);

    public static final Schema SCHEMA = new SideSchema(
            "keys",
            1,
            List.of("bucket UInt32", "marks Array(Tuple(String, Int64))"),
            name -> KeeperSchema.engine(name) + " PRIMARY KEY bucket",
            "",
            SideSchema.Kind.KEEPER_MAP);

    private final Loop loop;
    private final Table table;
    private final String lockTable;
    private final Batcher<Lookup, Map<Integer, Found>> reads;
    private final Batcher<Finish, Void> writes;
    private final Batcher<Mark, Void> amendments;
    private boolean rowsExist;
    private long sweptAt;

    public KeeperKeys(Loop loop, Database database) {
        this.loop = loop;
        table = database.beside("keys", SCHEMA);
        lockTable = database.lockTable();
        reads = new Batcher<>(loop, Lookup::name, this::select);
        writes = new Batcher<>(loop, Finish::name, this::write);
        amendments = new Batcher<>(loop, mark -> mark.name() + mark.expiresAt(), this::amend);
        sweptAt = loop.nanoTime() - LONGEST_BETWEEN_SWEEPS;
    }

    private record Lookup(String name, long token) {}

    private record Finish(String name, Duration retention) {}

    private record Found(Map<String, Mark> marks, long bytes) {}

    private static int bucketOf(String name) {
        CRC32 hash = new CRC32();
        hash.update(name.getBytes(UTF_8));
        return (int) (hash.getValue() % BUCKETS);
    }

    @Override
    public CompletableFuture<Optional<Mark>> find(String name, long token) {
        return reads.submit(new Lookup(name, token)).thenApply(buckets -> {
            Found found = buckets.getOrDefault(bucketOf(name), new Found(Map.of(), 0));
            Optional<Mark> mark = Optional.ofNullable(found.marks().get(name));
            // Refused as it is about to start, and not when its work is done.
            if (mark.isEmpty() && token != 0 && found.bytes() >= BUCKET_BYTES) {
                throw StoreException.refused(
                        "No room to remember key " + Text.quote(name) + ": the keeper protocol keeps "
                                + BUCKET_BYTES + " bytes of finished keys in each of " + BUCKETS
                                + " buckets. Shorten retention or the keys, or use a second lock table");
            }
            return mark;
        });
    }

    @Override
    public CompletableFuture<List<Mark>> list(String prefix, String after, int most) {
        return table.run((session, shape) -> session.query(
                "SELECT m.1, m.2, " + Sql.NOW + " FROM " + shape.name().sql()
                        + " ARRAY JOIN marks AS m WHERE startsWith(m.1, " + Sql.literal(prefix) + ") AND m.1 > "
                        + Sql.literal(after) + " AND " + LIVE + " ORDER BY m.1 LIMIT " + most,
                row -> new Mark(row.getString(1), row.getLong(2) % SECOND, row.getLong(2), row.getLong(3))));
    }

    @Override
    public CompletableFuture<Void> finish(String name, Duration retention) {
        return writes.submit(new Finish(name, retention));
    }

    // In the order of their buckets, so that each batch updates few of them.
    @Override
    public CompletableFuture<Void> prolong(List<Mark> due, Duration retention) {
        return CompletableFuture.allOf(due.stream()
                .sorted(Comparator.comparingInt(mark -> bucketOf(mark.name())))
                .map(mark -> prolongOne(mark, retention))
                .toArray(CompletableFuture<?>[]::new));
    }

    private CompletableFuture<Void> prolongOne(Mark mark, Duration retention) {
        long seconds = (mark.seenAt() + retention.toMillis() * 1000 - mark.expiresAt()) / SECOND + 1;
        return amendments.submit(new Mark(mark.name(), mark.version(), mark.expiresAt() + seconds * SECOND, 0));
    }

    @Override
    public CompletableFuture<Void> forget(Mark mark) {
        return amendments.submit(new Mark(mark.name(), mark.version(), 0, 0));
    }

    // A mark that is written after the look expires later than all that it saw, unless retention was shortened.
    @Override
    public CompletableFuture<Void> forgetAll(String prefix) {
        String covered = "startsWith(m.1, " + Sql.literal(prefix) + ")";
        return table.run((session, shape) -> session.query(
                        "SELECT max(m.2) FROM " + shape.name().sql() + " ARRAY JOIN marks AS m WHERE " + covered,
                        row -> row.getLong(1)))
                .thenCompose(latest -> dropWhere(covered + " AND m.2 <= " + latest.get(0)));
    }

    /** Gives each of these marks its new expiry, if that version of it is still there. */
    private CompletableFuture<Void> amend(List<Mark> changed) {
        return update(
                changed.stream().map(mark -> bucketOf(mark.name())).distinct().toList(), some -> {
                    Map<String, Long> expiries = changed.stream()
                            .filter(mark -> some.contains(bucketOf(mark.name())))
                            .collect(Collectors.toMap(
                                    mark -> mark.version() + ":" + mark.name(), Mark::expiresAt, Math::min));
                    return "arrayFilter(m -> m.2 > 0, arrayMap(m -> (m.1, transform(concat(toString(m.2 % " + SECOND
                            + "), ':', m.1), "
                            + expiries.keySet().stream().map(Sql::literal).collect(Collectors.joining(",", "[", "]"))
                            + ", CAST([" + LagCheck.list(expiries.values()) + "], 'Array(Int64)'), m.2)), marks))";
                });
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
                        "SELECT bucket, arrayStringConcat(arrayMap(m -> concat(hex(m.1), ':', toString(m.2)), arrayFilter(m -> m.1 IN "
                                + Sql.literals(names)
                                + " AND " + LIVE + ", marks)), ' '), arraySum(m -> if(" + LIVE
                                + ", length(m.1) + 10, 0), marks), " + Sql.NOW
                                + LagCheck.check(new TableName(shape.name().database(), lockTable), tokens) + " FROM "
                                + shape.name().sql() + " WHERE bucket IN ("
                                + LagCheck.list(names.stream()
                                        .map(KeeperKeys::bucketOf)
                                        .distinct()
                                        .toList()) + ")",
                        row -> Map.entry(
                                row.getInt(1), new Found(marks(row.getString(2), row.getLong(4)), row.getLong(3))))
                .stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    private static Map<String, Mark> marks(String pairs, long now) {
        return Stream.of(pairs.split(" ", -1))
                .filter(pair -> !pair.isEmpty())
                .map(pair -> {
                    long expiresAt = Long.parseLong(pair.substring(pair.indexOf(':') + 1));
                    return new Mark(
                            Sql.fromHex(pair.substring(0, pair.indexOf(':'))), expiresAt % SECOND, expiresAt, now);
                })
                .collect(Collectors.toMap(Mark::name, mark -> mark, (first, last) -> last));
    }

    private CompletableFuture<Void> write(List<Finish> marks) {
        Map<String, Finish> latest =
                marks.stream().collect(Collectors.toMap(Finish::name, mark -> mark, (first, last) -> last));
        Map<Integer, List<Finish>> byBucket =
                latest.values().stream().collect(Collectors.groupingBy(mark -> bucketOf(mark.name())));
        return createRows()
                .thenCompose(created -> update(
                        List.copyOf(byBucket.keySet()),
                        some -> replacing(some.stream()
                                .flatMap(bucket -> byBucket.getOrDefault(bucket, List.of()).stream())
                                .toList())));
    }

    /** Each name is written once, because a statement may have only 256 KiB. */
    private static String replacing(List<Finish> marks) {
        String changes = marks.stream()
                .map(mark -> "(" + Sql.literal(mark.name()) + ",toInt64("
                        + mark.retention().toMillis() + "))")
                .collect(Collectors.joining(",", "[", "]"));
        return "arrayMap(c -> arrayConcat(arrayFilter(m -> " + LIVE
                + " AND NOT has(arrayMap(n -> n.1, c), m.1), marks),"
                + " arrayMap(n -> (n.1, " + Sql.NOW + " + n.2 * 1000), arrayFilter(n -> CRC32(n.1) % "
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
                            + LagCheck.list(some) + ")" + KeeperSql.STRICT,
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
