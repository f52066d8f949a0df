package io.github.clickhouselock.store.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.StateStore;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;

/** Stored state in the heap. The latest version wins, as under {@code queue}. */
final class MemoryStates implements StateStore {
    private static final Comparator<Version> ORDER =
            Comparator.comparingLong(Version::token).thenComparingLong(Version::count);

    private final Map<String, Version> byName = new ConcurrentHashMap<>();

    @Override
    public CompletableFuture<Version> read(String name, long token) {
        return completedFuture(byName.getOrDefault(name, Version.NONE));
    }

    @Override
    public CompletableFuture<Void> write(String name, Version version, Version found) {
        byName.merge(name, version, BinaryOperator.maxBy(ORDER));
        return completedFuture(null);
    }

    @Override
    public synchronized CompletableFuture<List<Entry>> list(String prefix, String after, int most) {
        return completedFuture(new TreeMap<>(byName)
                .tailMap(after, false).entrySet().stream()
                        .filter(stored -> stored.getKey().startsWith(prefix))
                        .flatMap(stored -> Stream.ofNullable(stored.getValue().text())
                                .map(text -> new Entry(stored.getKey(), text)))
                        .limit(most)
                        .toList());
    }
}
