package io.github.clickhouselock.store;

import java.util.List;
import java.util.Optional;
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

    /** A lock and its text. */
    record Entry(String name, String text) {}

    /** The first {@code most} locks with text whose names have this prefix and sort after {@code after}, in that order. */
    CompletableFuture<List<Entry>> list(String prefix, String after, int most);

    /** For someone who does not hold the lock. */
    default CompletableFuture<Optional<String>> peek(String name) {
        return list(name, "", 1)
                .thenApply(first -> first.stream()
                        .filter(entry -> entry.name().equals(name))
                        .map(Entry::text)
                        .findFirst());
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
