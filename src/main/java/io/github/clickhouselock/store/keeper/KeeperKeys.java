package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.internal.Text;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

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
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finished keys under {@code keeper}: a Keeper node for each. Keeper holds them in memory, so their number is limited. */
public final class KeeperKeys implements KeyStore {
    public static final int MOST_KEYS = 100_000;

    private static final long LONGEST_BETWEEN_SWEEPS = TimeUnit.HOURS.toNanos(1);
    private static final long BETWEEN_SWEEPS_WHEN_FULL = TimeUnit.SECONDS.toNanos(10);
    private static final int DELETED_AT_ONCE = 500;
    private static final int ID_BYTES = 16;
    private static final Schema SCHEMA = new SideSchema(
            "keys",
            1,
            List.of("id String", "name String", "expires_us Int64"),
            name -> KeeperSchema.engine(name) + " PRIMARY KEY id",
            "",
            true);

    private final Loop loop;
    private final Table table;
    private final String lockTable;
    private final Batcher<Lookup, Set<String>> reads;
    private final Batcher<Mark, Void> writes;
    private @Nullable CompletableFuture<Long> counted;
    private long countedAt;
    private long finishedSinceCount;

    public KeeperKeys(Loop loop, Database database) {
        this.loop = loop;
        table = database.beside("keys", SCHEMA);
        lockTable = database.lockTable();
        reads = new Batcher<>(loop, lookup -> id(lookup.name()), this::select);
        writes = new Batcher<>(loop, mark -> mark.name() + id(mark.name()), this::insert);
    }

    private record Lookup(String name, long token) {}

    private record Mark(String name, Duration retention) {}

    /** Short, because Keeper lists every node's name when the table is counted. */
    private static String id(String name) {
        return Text.sha256(name).substring(0, 2 * ID_BYTES);
    }

    @Override
    public CompletableFuture<Boolean> isFinished(String name, long token) {
        return reads.submit(new Lookup(name, token)).thenApply(finished -> finished.contains(name));
    }

    @Override
    public CompletableFuture<Void> finish(String name, Duration retention) {
        finishedSinceCount++;
        return writes.submit(new Mark(name, retention));
    }

    @Override
    public CompletableFuture<Void> forget(String name, Duration retention) {
        return writes.submit(new Mark(name, Duration.ZERO));
    }

    @Override
    public CompletableFuture<Void> forgetAll(String prefix, Duration retention) {
        counted = null;
        return deleteWhere("startsWith(name, " + Sql.literal(prefix) + ")").thenAccept(left -> {});
    }

    // Counting reads the whole table, so it is done again only when this client may have used up a share of the room.
    @Override
    public CompletableFuture<Void> requireRoom(Duration retention) {
        CompletableFuture<Long> count = counted;
        if (count == null
                || count.isCompletedExceptionally()
                || (count.isDone() && isOutdated(count.join(), retention))) {
            count = deleteWhere("expires_us <= " + Sql.NOW);
            counted = count;
            countedAt = loop.nanoTime();
            finishedSinceCount = 0;
        }
        return count.thenAccept(keys -> {
            if (keys >= MOST_KEYS) {
                throw StoreException.refused("No room for another finished key: the keeper protocol remembers "
                        + MOST_KEYS + " for each lock table. Shorten retention, or use a second table");
            }
        });
    }

    private boolean isOutdated(long keys, Duration retention) {
        long age = loop.nanoTime() - countedAt;
        return keys >= MOST_KEYS
                ? age > BETWEEN_SWEEPS_WHEN_FULL
                : age > Math.min(retention.toNanos(), LONGEST_BETWEEN_SWEEPS)
                        || finishedSinceCount > (MOST_KEYS - keys) / 8;
    }

    /** Returns how many keys are left. */
    private CompletableFuture<Long> deleteWhere(String condition) {
        return table.run((session, shape) -> session.query(
                        "SELECT if(" + condition + ", id, '') AS doomed, count() FROM "
                                + shape.name().sql() + " GROUP BY doomed",
                        row -> Map.entry(row.getString(1), row.getLong(2))))
                .thenCompose(groups -> {
                    List<String> doomed = groups.stream()
                            .map(Map.Entry::getKey)
                            .filter(id -> !id.isEmpty())
                            .toList();
                    long left = groups.stream()
                            .filter(group -> group.getKey().isEmpty())
                            .mapToLong(Map.Entry::getValue)
                            .sum();
                    CompletableFuture<Boolean> deleted = completedFuture(true);
                    // In parts, because Keeper drops the connection on a large request. Strict mode spares a new mark.
                    for (int from = 0; from < doomed.size(); from += DELETED_AT_ONCE) {
                        String ids =
                                Sql.literals(doomed.subList(from, Math.min(doomed.size(), from + DELETED_AT_ONCE)));
                        deleted = deleted.thenCompose(earlier -> JdbcKeeperTable.write(
                                table,
                                into -> "ALTER TABLE " + into.sql() + " DELETE WHERE id IN " + ids + " AND " + condition
                                        + JdbcKeeperTable.STRICT));
                    }
                    return deleted.thenApply(done -> left);
                });
    }

    private CompletableFuture<Set<String>> select(List<Lookup> lookups) {
        Map<String, Long> tokens = lookups.stream()
                .filter(lookup -> lookup.token() != 0)
                .collect(Collectors.toMap(Lookup::name, Lookup::token, Math::max));
        String ids =
                Sql.literals(lookups.stream().map(lookup -> id(lookup.name())).toList());
        return table.run((session, shape) -> Set.copyOf(session.query(
                "SELECT name" + Freshness.check(new TableName(shape.name().database(), lockTable), tokens) + " FROM "
                        + shape.name().sql() + " WHERE id IN " + ids + " AND expires_us > " + Sql.NOW,
                row -> row.getString(1))));
    }

    private CompletableFuture<Void> insert(List<Mark> marks) {
        Map<String, Mark> latest =
                marks.stream().collect(Collectors.toMap(Mark::name, mark -> mark, (first, last) -> last));
        String rows = latest.values().stream()
                .map(mark -> "('" + id(mark.name()) + "'," + Sql.literal(mark.name()) + ","
                        + mark.retention().toMillis() + ")")
                .collect(Collectors.joining(","));
        return table.execute(into -> "INSERT INTO " + into.sql() + " SELECT id, name, if(ms = 0, 0, " + Sql.NOW
                + " + ms * 1000) FROM (SELECT r.1 AS id, r.2 AS name, toInt64(r.3) AS ms FROM (SELECT arrayJoin(["
                + rows + "]) AS r))"
                + Sql.PINNED + ", keeper_map_strict_mode=0");
    }
}
