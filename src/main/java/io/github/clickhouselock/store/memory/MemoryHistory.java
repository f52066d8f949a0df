package io.github.clickhouselock.store.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.HistoryStore;
import io.github.clickhouselock.store.Scope;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/** History in the heap. */
final class MemoryHistory implements HistoryStore {
    private final Map<Entry, Instant> expiries = new ConcurrentHashMap<>();

    @Override
    public CompletableFuture<Void> append(List<Entry> entries, Duration retention) {
        entries.forEach(entry -> expiries.put(entry, entry.endedAt().plus(retention)));
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<List<Entry>> read(Scope scope, Instant since, int most) {
        expiries.values().removeIf(Instant.now()::isAfter);
        return completedFuture(expiries.keySet().stream()
                .filter(entry -> scope.covers(entry.name()) && !entry.endedAt().isBefore(since))
                .sorted(Comparator.comparing(Entry::endedAt).reversed())
                .limit(most)
                .toList());
    }
}
