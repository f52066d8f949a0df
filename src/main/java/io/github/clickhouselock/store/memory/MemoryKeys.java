package io.github.clickhouselock.store.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.KeyStore;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** Finished keys in the heap. */
final class MemoryKeys implements KeyStore {
    private final Map<String, Long> expiries = new ConcurrentHashMap<>();

    private static long now() {
        return ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
    }

    @Override
    public CompletableFuture<Optional<Mark>> find(String name, long token) {
        long now = now();
        return completedFuture(Optional.ofNullable(expiries.get(name))
                .filter(expiry -> expiry > now)
                .map(expiry -> new Mark(name, 0, expiry, now)));
    }

    @Override
    public CompletableFuture<Void> reclaimIfDue(Duration retention) {
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<List<Mark>> list(String prefix, String after, int most) {
        long now = now();
        return completedFuture(expiries.entrySet().stream()
                .map(each -> new Mark(each.getKey(), 0, each.getValue(), now))
                .filter(mark ->
                        mark.name().startsWith(prefix) && mark.name().compareTo(after) > 0 && mark.expiresAt() > now)
                .sorted(Comparator.comparing(Mark::name))
                .limit(most)
                .toList());
    }

    @Override
    public CompletableFuture<Void> finish(String name, Duration retention) {
        expiries.put(name, now() + retention.toMillis() * 1000);
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> prolong(List<Mark> marks, Duration retention) {
        marks.forEach(
                mark -> expiries.replace(mark.name(), mark.expiresAt(), mark.seenAt() + retention.toMillis() * 1000));
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> forget(Mark mark) {
        expiries.remove(mark.name());
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Void> forgetAll(String prefix) {
        expiries.keySet().removeIf(name -> name.startsWith(prefix));
        return completedFuture(null);
    }
}
