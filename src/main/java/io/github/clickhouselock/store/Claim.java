package io.github.clickhouselock.store;

import java.util.concurrent.CompletableFuture;

/** What one request has written to the table, from its first write to its last. */
public interface Claim {
    /** Ends the claim, even while a statement of it is in flight. Called again after a failure. */
    CompletableFuture<Void> end(Ending ending);

    /** The last call, whether or not the claim could be ended. */
    default void forget() {}
}
