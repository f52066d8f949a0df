package io.github.clickhouselock;

import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.keys.StoredKeys;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.stream.Stream;

/**
 * The finished keys of one idempotent repository, such as the files that an inbox has loaded. Every method throws
 * {@link LockStoreException} when ClickHouse fails.
 */
public final class FinishedKeys {
    private final StoredKeys stored;
    private final String name;

    /**
     * A finished key.
     *
     * @param key one that is too long for a lock's name is shown cut short, with its hash
     * @param expiresAt when it is forgotten, by the server's clock
     */
    public record Entry(String key, Instant expiresAt) {}

    FinishedKeys(StoredKeys stored, String name) {
        this.stored = stored;
        this.name = name;
    }

    /** The keys that start with this text, in order. They are read in pages, as the stream advances. */
    public Stream<Entry> list(String prefix) {
        return stored.list(name + ":" + prefix)
                .map(mark -> new Entry(
                        mark.name().substring(name.length() + 1),
                        Instant.EPOCH.plus(mark.expiresAt(), ChronoUnit.MICROS)));
    }

    /** Counts a key as finished for this long, from 1 second to 3,650 days. Work that is under way on it goes on. */
    public void mark(String key, Duration retention) {
        stored.finish(nameOf(key), Limits.retention(retention), "");
    }

    /** Lets a key be started again. False if it was not finished. */
    public boolean forget(String key) {
        return stored.forget(nameOf(key));
    }

    private String nameOf(String key) {
        return LockRequest.of(name).withKey(StoredKeys.fitted(name, key)).name();
    }
}
