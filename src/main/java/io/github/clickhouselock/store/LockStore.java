package io.github.clickhouselock.store;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/**
 * One protocol on one table. Methods are called on the {@link Loop}; their futures complete on it within a bounded
 * time, and fail with {@link StoreException}. Calls that are due together share statements.
 */
public interface LockStore {
    /** A new contender. Nothing is written until it advances. */
    Contender contend(ClaimSpec spec);

    /** Takes charge of a live hold that may have been granted to another client. */
    CompletableFuture<Optional<Adopted>> adopt(String name, String id);

    /** The holders, waiters and unreported stale claims of one name. */
    CompletableFuture<List<ClaimInfo>> status(String name);

    CompletableFuture<List<ClaimInfo>> list(Scope scope);

    /** Ends the live holds of a name, and returns them. */
    CompletableFuture<List<ClaimInfo>> forceRelease(String name);

    /** Marks stale claims as reported, and returns them. */
    CompletableFuture<List<ClaimInfo>> reap(Scope scope);

    /** Creates the table if allowed, and proves that it is the right one and can be written. */
    CompletableFuture<Void> check();

    void close();

    /** A hold found by its id, with the monotonic time until which it is surely live. */
    record Adopted(GrantedClaim claim, long liveUntil, long leaseNanos) {}
}
