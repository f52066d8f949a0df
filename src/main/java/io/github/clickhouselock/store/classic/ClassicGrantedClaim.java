package io.github.clickhouselock.store.classic;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.StoreException;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/** A row of Meltano's table that holds the lock: its heartbeats and its delete. */
final class ClassicGrantedClaim implements GrantedClaim {
    private final ClassicTable table;
    private final ClaimSpec spec;
    private final String owner;

    private final ClassicWrites writes = new ClassicWrites();

    /** Rows with another lease, which are yet to be confirmed or to be deleted. */
    private final Set<String> spareRows = new HashSet<>();

    private String lockId;
    private String wanted;
    private long leaseMark;

    ClassicGrantedClaim(ClassicTable table, ClaimSpec spec, String owner, String lockId) {
        this.table = table;
        this.spec = spec;
        this.owner = owner;
        this.lockId = lockId;
        wanted = lockId;
        leaseMark = NANOSECONDS.toMillis(spec.lease());
    }

    @Override
    public CompletableFuture<Boolean> renew() {
        String current = lockId;
        String next = wanted;
        return table.readForRenewal(spec.name())
                .thenCompose(start -> writes.send(() -> write(current, next))
                        .thenCompose(acknowledged -> table.readForRenewal(spec.name()))
                        .thenCompose(view -> confirm(current, next, start.before(), view)));
    }

    private CompletableFuture<Void> write(String current, String next) {
        if (next.equals(current)) {
            return table.heartbeat(spec.name(), current);
        }
        spareRows.add(next);
        return table.insert(spec.name(), next);
    }

    /** A new row counts only if the one that holds the lock is still there beside it. */
    private CompletableFuture<Boolean> confirm(String current, String next, long startedAt, ClassicView view) {
        if (!current.equals(lockId) || !next.equals(wanted)) {
            return renew();
        }
        if (view.find(current).isEmpty()) {
            return completedFuture(false);
        }
        if (view.find(next)
                .filter(row -> row.lockedAt() + ClassicRow.RESOLUTION > startedAt)
                .isEmpty()) {
            throw StoreException.unavailable("ClickHouse acknowledged a heartbeat that it did not write");
        }
        spareRows.add(current);
        spareRows.remove(next);
        lockId = next;
        return deleteSpareRows().thenApply(deleted -> true);
    }

    // The lease is part of the row's key, so another lease is another row. A few milliseconds make each key a new
    // one, which no earlier delete that lands late can remove.
    @Override
    public void setLease(long lease) {
        leaseMark = (leaseMark + 1) % 1000;
        long marked = SECONDS.toNanos(NANOSECONDS.toSeconds(lease) + 1) + MILLISECONDS.toNanos(leaseMark);
        wanted = ClassicRow.lockId(spec.id(), marked, false, owner);
    }

    private CompletableFuture<Void> deleteSpareRows() {
        return CompletableFuture.allOf(List.copyOf(spareRows).stream()
                .filter(row -> !row.equals(lockId))
                .map(row -> table.delete(spec.name(), row).thenRun(() -> spareRows.remove(row)))
                .toArray(CompletableFuture<?>[]::new));
    }

    @Override
    public OptionalLong handOff() {
        return OptionalLong.empty();
    }

    @Override
    public Optional<String> guard() {
        return Optional.empty();
    }

    @Override
    public CompletableFuture<Void> revokeGuard() {
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<OptionalLong> raiseTokenAbove(long storedToken) {
        return completedFuture(OptionalLong.empty());
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        CompletableFuture<Void> heartbeatsOver = writes.close();
        if (ending instanceof Ending.Abandoned) {
            // The row is left to go stale: there is no other way to tell the next holder.
            return spareRows.isEmpty()
                    ? completedFuture(null)
                    : heartbeatsOver.thenCompose(finished -> deleteSpareRows());
        }
        return heartbeatsOver
                .thenCompose(finished -> ending.coolNanos() > 0
                        ? table.insert(spec.name(), ClassicRow.lockId(spec.id(), ending.coolNanos(), true, owner))
                        : completedFuture(null))
                .thenCompose(cooling -> ending instanceof Ending.Overstayed
                        ? table.insert(spec.name(), alreadyExpired())
                        : completedFuture(null))
                .thenCompose(marked -> deleteSpareRows())
                .thenCompose(deleted -> table.delete(spec.name(), lockId));
    }

    /** A row that tells the next holder of the abandoned work, without making it wait out a lease. */
    private String alreadyExpired() {
        return ClassicRow.lockId(
                new ClassicRow(spec.name(), lockId, 0).toInfo(0).id(), 0, false, owner);
    }
}
