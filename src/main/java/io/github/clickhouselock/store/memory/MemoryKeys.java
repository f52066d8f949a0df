package io.github.clickhouselock.store.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.KeyStore;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Finished keys in the heap. */
final class MemoryKeys implements KeyStore {
    private final Map<String, Instant> expiries = new ConcurrentHashMap<>();

    @Override
    public CompletableFuture<Boolean> isFinished(String name, long token) {
        return completedFuture(expiries.getOrDefault(name, Instant.MIN).isAfter(Instant.now()));
    }

    @Override
    public CompletableFuture<Void> reclaimIfDue(Duration retention) {
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> finish(String name, Duration retention) {
        expiries.put(name, Instant.now().plus(retention));
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> forget(String name, Duration retention) {
        expiries.remove(name);
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> forgetAll(String prefix, Duration retention) {
        expiries.keySet().removeIf(name -> name.startsWith(prefix));
        return completedFuture(null);
    }
}
