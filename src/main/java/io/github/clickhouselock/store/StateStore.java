package io.github.clickhouselock.store;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The text stored with each lock. Called on the loop. */
public interface StateStore {
    /** One write. Writes are ordered by their holder's token, and then by its own count. */
    record Version(long token, long count, @Nullable String text) {
        public static final Version NONE = new Version(0, 0, null);

        public boolean isSameWriteAs(Version other) {
            return token == other.token && count == other.count;
        }
    }

    /** Sees every write that was acknowledged before the holder with this token was granted its lock. */
    CompletableFuture<Version> read(String name, long token);

    /**
     * Stores a version, unless a later one is there. It may also do nothing, so the caller reads it back.
     *
     * @param found what its holder first read, and has made sure that it may replace
     */
    CompletableFuture<Void> write(String name, Version version, Version found);
}
