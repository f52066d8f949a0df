package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.jdbc.Batcher;
import io.github.clickhouselock.store.jdbc.Failures;
import io.github.clickhouselock.store.jdbc.Sql;
import io.github.clickhouselock.store.jdbc.Table;
import io.github.clickhouselock.store.jdbc.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The SQL of the {@code keeper} protocol. */
public final class JdbcKeeperTable implements KeeperTable {
    // Without strict mode, two updates of one revision both succeed.
    static final String STRICT = Sql.PINNED + ", keeper_map_strict_mode=1";
    private static final int STALE_REVISION = Failures.THROWN_ON_PURPOSE;
    /** Whatever its text says, the write may have been applied: the server retries, and can collide with itself. */
    private static final int KEEPER_EXCEPTION = 999;

    private final Table table;
    private final Batcher<Integer, Map<Integer, Bucket>> reads;

    public JdbcKeeperTable(Loop loop, Table table) {
        this.table = table;
        reads = new Batcher<>(loop, bucket -> "", this::select);
    }

    @Override
    public CompletableFuture<Optional<Bucket>> read(int bucket) {
        return reads.submit(bucket).thenApply(rows -> Optional.ofNullable(rows.get(bucket)));
    }

    private CompletableFuture<Map<Integer, Bucket>> select(List<Integer> buckets) {
        String keys = buckets.stream().distinct().map(String::valueOf).collect(Collectors.joining(","));
        return table.run((session, shape) -> session
                .query(
                        "SELECT bucket, revision, locks, " + Sql.NOW + " FROM "
                                + shape.name().sql() + " WHERE bucket IN (" + keys + ")",
                        row -> Map.entry(
                                row.getInt(1), Bucket.decode(row.getLong(2), row.getString(3), row.getLong(4))))
                .stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    // Revisions start at the time in milliseconds, so that tokens keep rising even if the table is made anew.
    @Override
    public CompletableFuture<Void> create(int bucket) {
        return write(
                        table,
                        name -> "INSERT INTO " + name.sql() + STRICT + " VALUES (" + bucket + ", intDiv(" + Sql.NOW
                                + ", 1000), " + Sql.literal("0" + Bucket.encode(List.of())) + ")")
                .thenAccept(created -> {});
    }

    @Override
    public CompletableFuture<Boolean> update(int bucket, Bucket base, boolean believed, List<BucketClaim> items) {
        long revision = base.revision();
        String otherClaims =
                believed ? " OR SHA256(locks) != unhex('" + Text.sha256("0" + Bucket.encode(base.items())) + "')" : "";
        // Asking for the time makes the update slower, and a release seldom needs it.
        String locks = BucketClaim.anyUnstamped(items)
                ? "concat(toString(" + Sql.NOW + "), " + Sql.literal(Bucket.encode(items)) + ")"
                : Sql.literal("0" + Bucket.encode(items));
        return write(
                table,
                name -> "ALTER TABLE " + name.sql() + " UPDATE locks = " + locks + ", revision = " + (revision + 1)
                        + " + throwIf(revision != " + revision + otherClaims + ") WHERE bucket = " + bucket + STRICT);
    }

    // The later time is kept, so that a statement that was held up cannot shorten a lease.
    @Override
    public CompletableFuture<Boolean> restamp(int bucket, List<BucketClaim> claims, boolean newRevision) {
        Map<String, Long> leases = new LinkedHashMap<>();
        claims.forEach(claim -> leases.put(BucketClaim.escape(claim.id()) + "," + claim.state(), claim.lease()));
        String lease = "transform(concat(f[2], ',', f[4]), "
                + leases.keySet().stream().map(Sql::literal).collect(Collectors.joining(",", "[", "]")) + ", "
                + leases.values().stream().map(micros -> "'" + micros + "'").collect(Collectors.joining(",", "[", "]"))
                + ", '')";
        String locks = "arrayStringConcat(arrayMap(f -> arrayStringConcat(if(" + lease
                + " = '', f, [f[1], f[2], f[3], f[4],"
                + " toString(greatest(" + Sql.NOW + ", toInt64OrZero(f[5]))), " + lease + ", f[7], f[8], f[9]]), ','),"
                + " arrayMap(item -> splitByChar(',', item), splitByChar('|', locks))), '|')";
        return write(
                table,
                name -> "ALTER TABLE " + name.sql() + " UPDATE locks = " + locks
                        + (newRevision ? ", revision = revision + 1" : "") + " WHERE bucket = " + bucket + STRICT);
    }

    /** False if it was not applied, or nobody can tell. */
    static CompletableFuture<Boolean> write(Table table, Function<TableName, String> statement) {
        return table.execute(statement).handle((applied, failure) -> {
            int code = failure == null ? 0 : StoreException.of(failure).code();
            if (failure != null && code != STALE_REVISION && code != KEEPER_EXCEPTION) {
                throw StoreException.of(failure);
            }
            return failure == null;
        });
    }

    @Override
    public String guard(BucketClaim holder) {
        return Guard.requiring("SELECT max(arrayExists(f -> f[2] = " + Sql.literal(BucketClaim.escape(holder.id()))
                + " AND f[4] = 'HELD' AND toInt64OrZero(if(f[5] = '0', splitByChar('|', locks)[1], f[5])) + toInt64OrZero(f[6]) > "
                + Sql.NOW + ", arrayMap(item -> splitByChar(',', item), splitByChar('|', locks)))) FROM "
                + table.shape().name().sql() + " WHERE bucket = " + Bucket.of(holder.name()));
    }

    @Override
    public CompletableFuture<Void> check() {
        return table.check().thenCompose(shape -> read(0)).thenAccept(row -> {});
    }

    @Override
    public void close() {
        table.close();
    }
}
