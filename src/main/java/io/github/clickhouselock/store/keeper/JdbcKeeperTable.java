package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Table;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Sends the {@code keeper} protocol's statements. */
public final class JdbcKeeperTable implements KeeperTable {

    private static final int STALE_REVISION = ErrorCodes.THROWN_ON_PURPOSE;

    private static final int PATCH_SENDS = 4;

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

        return table.run((session, shape) -> session
                .query(
                        KeeperSql.select(shape.name(), buckets),
                        row -> Map.entry(
                                row.getInt(1), Bucket.decode(row.getLong(2), row.getString(3), row.getLong(4))))
                .stream()
                .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue)));
    }

    @Override
    public CompletableFuture<Void> create(int bucket) {
        return write(table, name -> KeeperSql.create(name, bucket)).thenAccept(created -> {});
    }

    @Override
    public CompletableFuture<Boolean> update(List<BucketUpdate> updates) {
        return write(table, name -> KeeperSql.update(name, updates));
    }

    @Override
    public CompletableFuture<Boolean> renew(List<BucketWrite.Renewal> renewals) {
        return write(table, name -> KeeperSql.renew(name, renewals));
    }

    @Override
    public CompletableFuture<Boolean> heartbeat(List<BucketWrite.Heartbeat> heartbeats) {
        return write(table, name -> KeeperSql.heartbeat(name, heartbeats));
    }

    @Override
    public CompletableFuture<Boolean> patch(List<BucketPatch> patches) {
        return patch(patches, PATCH_SENDS);
    }

    // Another write can still come between the server's own read and write. A patch that did apply refuses itself.
    private CompletableFuture<Boolean> patch(List<BucketPatch> patches, int sends) {
        return refusal(table, name -> PatchSql.update(name, patches))
                .thenCompose(code -> code == ErrorCodes.KEEPER_FAILED && sends > 1
                        ? patch(patches, sends - 1)
                        : CompletableFuture.completedFuture(code == 0));
    }

    /** False if it was not applied, or nobody can tell. */
    static CompletableFuture<Boolean> write(Table table, Function<TableName, String> statement) {
        return refusal(table, statement).thenApply(code -> code == 0);
    }

    private static CompletableFuture<Integer> refusal(Table table, Function<TableName, String> statement) {
        return table.execute(statement).handle((applied, failure) -> {
            int code = failure == null ? 0 : StoreException.of(failure).code();
            if (failure != null && code != STALE_REVISION && code != ErrorCodes.KEEPER_FAILED) {
                throw StoreException.of(failure);
            }
            return code;
        });
    }

    @Override
    public String guard(BucketClaim holder) {
        return KeeperSql.guard(table.shape().name(), holder);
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
