package io.github.clickhouselock.store;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** The names of finished keys, each remembered for a time. Called on the loop; calls that are due together share statements. */
public interface KeyStore {
    /** With a token, it sees every mark that was acknowledged before that holder was granted the key's lock, and
     * fails if there would be no room to remember the key.
     */
    CompletableFuture<Boolean> isFinished(String name, long token);

    /** Starts to drop expired keys in the background, where no TTL does that. */
    CompletableFuture<Void> reclaimIfDue(Duration retention);

    /** Completes once the mark is durable. */
    CompletableFuture<Void> finish(String name, Duration retention);

    CompletableFuture<Void> forget(String name, Duration retention);

    CompletableFuture<Void> forgetAll(String prefix, Duration retention);
}
