package io.github.clickhouselock.store.classic;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.table.Table;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The SQL of the {@code classic} protocol. */
final class ClassicTable {
    private static final int MOST_DELETES = 3;

    private final Table table;
    private final Batcher<String, ClassicView> reads;
    private final Batcher<String, ClassicView> renewalReads;
    private final Batcher<ClassicRow, Void> inserts;
    private final Batcher<ClassicRow, Void> heartbeats;
    private final Batcher<ClassicRow, Void> deletes;

    ClassicTable(Loop loop, Table table) {
        this.table = table;
        Function<ClassicRow, String> text = row -> row.name() + row.lockId();
        reads = new Batcher<>(loop, name -> name, this::selectNames);
        renewalReads = new Batcher<>(loop, name -> name, this::selectNames);
        inserts = new Batcher<>(loop, text, this::insertAll);
        heartbeats = new Batcher<>(loop, text, this::refreshAll);
        deletes = new Batcher<>(loop, text, this::deleteAll);
    }

    CompletableFuture<ClassicView> read(String name) {
        return reads.submit(name).thenApply(view -> view.only(name));
    }

    CompletableFuture<ClassicView> readForRenewal(String name) {
        return renewalReads.submit(name).thenApply(view -> view.only(name));
    }

    CompletableFuture<ClassicView> scan(Scope scope) {
        return select(Sql.inScope("state_id", scope));
    }

    CompletableFuture<Void> insert(String name, String lockId) {
        return inserts.submit(new ClassicRow(name, lockId, 0));
    }

    /** Writes the row again only if it is still there, so that a late heartbeat cannot revive a released lock. */
    CompletableFuture<Void> heartbeat(String name, String lockId) {
        return heartbeats.submit(new ClassicRow(name, lockId, 0));
    }

    CompletableFuture<Void> delete(String name, String lockId) {
        ClassicRow everyVersion = new ClassicRow(name, lockId, Long.MAX_VALUE);
        return deletes.submit(everyVersion).thenCompose(acknowledged -> ensureGone(everyVersion, 1));
    }

    /**
     * Deletes an expired row, but spares any heartbeat that is newer than the row as it was read. It succeeds even if
     * the read-back fails: the row is probably gone, so an error would lose the only news of a dead holder.
     */
    CompletableFuture<Void> deleteAsRead(ClassicRow row) {
        return deletes.submit(row)
                .thenCompose(acknowledged -> ensureGone(row, 1).exceptionally(unconfirmed -> null));
    }

    /** ClickHouse can acknowledge a mutation and skip it, when another on the same table starts at the same moment. */
    private CompletableFuture<Void> ensureGone(ClassicRow row, int deletesSent) {
        return read(row.name()).thenCompose(view -> {
            if (view.find(row.lockId())
                    .filter(found -> found.lockedAt() <= row.lockedAt())
                    .isEmpty()) {
                return completedFuture(null);
            }
            if (deletesSent == MOST_DELETES) {
                throw StoreException.unavailable("A row of lock " + Text.quote(row.name()) + " is still there after "
                        + MOST_DELETES + " deletes that ClickHouse acknowledged; check system.mutations, and that"
                        + " every statement reaches the same server");
            }
            return deletes.submit(row).thenCompose(acknowledged -> ensureGone(row, deletesSent + 1));
        });
    }

    private CompletableFuture<ClassicView> selectNames(List<String> names) {
        return select("state_id IN " + Sql.literals(names));
    }

    private CompletableFuture<ClassicView> select(String condition) {
        return table.run((session, shape) -> {
            long before = session.serverTime();
            return new ClassicView(
                    session.query(
                            "SELECT state_id, lock_id, toUnixTimestamp(max(locked_at)) FROM "
                                    + shape.name().sql() + " WHERE " + condition + " GROUP BY state_id, lock_id",
                            row -> new ClassicRow(
                                    row.getString(1), row.getString(2), row.getLong(3) * ClassicRow.RESOLUTION)),
                    before);
        });
    }

    private CompletableFuture<Void> insertAll(List<ClassicRow> rows) {
        return table.execute(name ->
                "INSERT INTO " + name.sql() + " (state_id, lock_id)" + Session.PINNED + " VALUES " + keys(rows));
    }

    private CompletableFuture<Void> refreshAll(List<ClassicRow> rows) {
        return table.execute(name -> "INSERT INTO " + name.sql() + " (state_id, lock_id) SELECT state_id, lock_id FROM "
                + name.sql() + " WHERE (state_id, lock_id) IN (" + keys(rows) + ") GROUP BY state_id, lock_id"
                + Session.PINNED);
    }

    private CompletableFuture<Void> deleteAll(List<ClassicRow> rows) {
        String condition = rows.stream()
                .collect(Collectors.groupingBy(row -> row.lockedAt() / ClassicRow.RESOLUTION))
                .entrySet()
                .stream()
                .map(group -> "((state_id, lock_id) IN (" + keys(group.getValue())
                        + ") AND toUnixTimestamp(locked_at) <= " + group.getKey() + ")")
                .collect(Collectors.joining(" OR "));
        return table.execute(name ->
                "ALTER TABLE " + name.sql() + " DELETE WHERE " + condition + Session.PINNED + ", mutations_sync=1");
    }

    private static String keys(List<ClassicRow> rows) {
        return rows.stream()
                .map(row -> "(" + Sql.literal(row.name()) + "," + Sql.literal(row.lockId()) + ")")
                .collect(Collectors.joining(","));
    }
}
