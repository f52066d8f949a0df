package io.github.clickhouselock.store;

import static java.util.concurrent.CompletableFuture.completedFuture;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * One thread and its monotonic clock. The engine and the stores keep all their state on it, so they need no locks, and
 * a simulation can run them on virtual time. Nothing may block on it.
 */
public interface Loop extends Executor {
    long nanoTime();

    Alarm schedule(long delayNanos, Runnable task);

    default CompletableFuture<Void> after(long delayNanos) {
        if (delayNanos <= 0) {
            return completedFuture(null);
        }
        CompletableFuture<Void> elapsed = new CompletableFuture<>();
        schedule(delayNanos, () -> elapsed.complete(null));
        return elapsed;
    }

    /** A scheduled task. */
    interface Alarm {
        Alarm NONE = () -> {};

        void cancel();
    }
}
