package io.github.clickhouselock.camel.idempotent;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockTimeoutException;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** One try for a key's lock. Tries that are made before the first is joined share their statements. */
record PendingKey(CompletableFuture<Lease> lease) {
    /** Empty if the lock is busy. */
    Optional<Lease> join() {
        try {
            return Optional.of(lease.join());
        } catch (CompletionException e) {
            if (e.getCause() instanceof LockTimeoutException) {
                return Optional.empty();
            }
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    /** Releases the lock if it was granted. It never fails. */
    CompletableFuture<?> discard() {
        return lease.thenCompose(Lease::closeAsync).exceptionally(busyOrLost -> null);
    }

    /** It never fails, because the client has logged any loss. */
    static CompletableFuture<?> release(Lease lease) {
        return lease.closeAsync().exceptionally(loss -> null);
    }
}
