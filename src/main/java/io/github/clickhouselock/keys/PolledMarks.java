package io.github.clickhouselock.keys;

import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.Loop;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/** What one client keeps for the polls of each repository, by its prefix. Only {@link #close} is called off the loop. */
public final class PolledMarks {
    private static final long PATIENCE_SECONDS = 2;

    private final Loop loop;
    private final Map<String, ReadAhead> readAheads = new HashMap<>();
    private final Map<Kept, Prolongations> prolongations = new HashMap<>();

    private record Kept(String prefix, Duration retention) {}

    public PolledMarks(Loop loop) {
        this.loop = loop;
    }

    ReadAhead readAhead(String prefix) {
        return readAheads.computeIfAbsent(prefix, absent -> new ReadAhead(loop, prefix));
    }

    // Marks that were read before a prolongation would be found due again.
    Prolongations prolongations(KeyStore keys, String prefix, Duration retention) {
        return prolongations.computeIfAbsent(
                new Kept(prefix, retention),
                absent -> new Prolongations(loop, keys, retention, readAhead(prefix)::expire));
    }

    void changed(String name) {
        readAheads.values().forEach(ahead -> ahead.changed(name));
    }

    void dropAll() {
        readAheads.values().forEach(ReadAhead::drop);
    }

    /** A node that polls once and stops must still prolong its marks. */
    public void close() {
        CompletableFuture.supplyAsync(this::writeAll, loop)
                .thenCompose(Function.identity())
                .completeOnTimeout(null, PATIENCE_SECONDS, TimeUnit.SECONDS)
                .join();
    }

    /** Sends the prolongations that have gathered. It never fails. */
    CompletableFuture<Void> writeAll() {
        dropAll();
        return CompletableFuture.allOf(
                prolongations.values().stream().map(Prolongations::write).toArray(CompletableFuture<?>[]::new));
    }
}
