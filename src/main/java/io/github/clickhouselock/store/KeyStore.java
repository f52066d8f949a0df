package io.github.clickhouselock.store;

import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The names of finished keys, each remembered for a time. Called on the loop; calls that are due together share statements. */
public interface KeyStore {
    /**
     * A finished key as one read found it. Times are the server's, in microseconds.
     *
     * @param version tells this mark from one that is written after the key has been forgotten
     */
    record Mark(String name, long version, long expiresAt, long seenAt) {}

    /**
     * With a token, it sees every mark that was acknowledged before that holder was granted the key's lock, and fails if
     * there would be no room to remember the key.
     */
    CompletableFuture<Optional<Mark>> find(String name, long token);

    /** The first {@code most} marks with this prefix whose names sort after {@code after}, in that order. */
    CompletableFuture<List<Mark>> list(String prefix, String after, int most);

    /** Starts to drop expired keys in the background, where no TTL does that. */
    CompletableFuture<Void> reclaimIfDue(Duration retention);

    /** Completes once the mark is durable. */
    CompletableFuture<Void> finish(String name, Duration retention);

    /** Keeps each mark for {@code retention} from when it was seen. It never brings back one that was forgotten. */
    CompletableFuture<Void> prolong(List<Mark> marks, Duration retention);

    /** Removes this mark alone, so that a statement which lands late spares a newer one. */
    CompletableFuture<Void> forget(Mark mark);

    /** Removes the marks that exist when it is called, in the same way. */
    CompletableFuture<Void> forgetAll(String prefix);
}
