package io.github.clickhouselock.store.memory;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.store.HistoryStore;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.queue.QueueTable;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** What the clients of one {@code memory:} name and table share. It lasts as long as the JVM. Thread-safe. */
public final class MemoryDatabase {
    private static final Map<List<String>, MemoryDatabase> ALL = new ConcurrentHashMap<>();

    private final MemoryQueueTable locks = new MemoryQueueTable();
    private final MemoryStates states = new MemoryStates();
    private final MemoryKeys keys = new MemoryKeys();
    private final MemoryHistory history = new MemoryHistory();

    private MemoryDatabase() {}

    public static MemoryDatabase of(String name, @Nullable String database, String table) {
        return ALL.computeIfAbsent(List.of(name, requireNonNullElse(database, ""), table), key -> new MemoryDatabase());
    }

    public QueueTable locks() {
        return locks;
    }

    public StateStore states() {
        return states;
    }

    public KeyStore keys() {
        return keys;
    }

    public HistoryStore history() {
        return history;
    }
}
