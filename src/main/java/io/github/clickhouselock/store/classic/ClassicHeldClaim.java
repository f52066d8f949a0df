package io.github.clickhouselock.store.classic;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.HeldClaim;
import io.github.clickhouselock.store.StoreException;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** A row of Meltano's table that holds the lock: its heartbeats and its delete. */
final class ClassicHeldClaim implements HeldClaim {
    private final ClassicTable table;
    private final ClaimSpec spec;
    private final String owner;
    private final String lockId;
    private final ClassicWrites writes = new ClassicWrites();

    ClassicHeldClaim(ClassicTable table, ClaimSpec spec, String owner, String lockId) {
        this.table = table;
        this.spec = spec;
        this.owner = owner;
        this.lockId = lockId;
    }

    @Override
    public CompletableFuture<Boolean> renew() {
        return table.readForRenewal(spec.name())
                .thenCompose(start -> writes.send(() -> table.heartbeat(spec.name(), lockId))
                        .thenCompose(acknowledged -> table.readForRenewal(spec.name()))
                        .thenApply(view -> {
                            Optional<ClassicRow> row = view.find(lockId);
                            if (row.isPresent() && row.get().lockedAt() + ClassicRow.RESOLUTION <= start.before()) {
                                throw StoreException.unavailable(
                                        "ClickHouse acknowledged a heartbeat that it did not write");
                            }
                            return row.isPresent();
                        }));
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
    public CompletableFuture<OptionalLong> outrank(long storedToken) {
        return completedFuture(OptionalLong.empty());
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        CompletableFuture<Void> heartbeatsOver = writes.close();
        if (ending instanceof Ending.Abandoned) {
            // The row is left to go stale: there is no other way to tell the next holder.
            return completedFuture(null);
        }
        return heartbeatsOver
                .thenCompose(finished -> ending.coolNanos() > 0
                        ? table.insert(spec.name(), ClassicRow.lockId(spec.id(), ending.coolNanos(), true, owner))
                        : completedFuture(null))
                .thenCompose(cooling -> ending instanceof Ending.Overstayed
                        ? table.insert(spec.name(), alreadyExpired())
                        : completedFuture(null))
                .thenCompose(marked -> table.delete(spec.name(), lockId));
    }

    /** A row that tells the next holder of the abandoned work, without making it wait out a lease. */
    private String alreadyExpired() {
        return ClassicRow.lockId(
                new ClassicRow(spec.name(), lockId, 0).toInfo(0).id(), 0, false, owner);
    }
}
