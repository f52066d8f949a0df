package io.github.clickhouselock.store;

import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** Finished holds and failed waits. Called on the loop. */
public interface HistoryStore {
    /**
     * One row.
     *
     * @param id tells a row that was sent twice from two that are alike
     * @param token zero when there is none
     */
    record Entry(
            String id,
            Instant endedAt,
            String name,
            String owner,
            long token,
            long waitedMillis,
            long heldMillis,
            String outcome) {
        /** In the id, because released clients refuse another column, and their readers another outcome. */
        public static final String WORK_FAILED = ".failed";
    }

    /** Sending an entry again does no harm. */
    CompletableFuture<Void> append(List<Entry> entries, Duration retention);

    /** The newest first. */
    CompletableFuture<List<Entry>> read(Scope scope, Instant since, int most);

    default void close() {}
}
