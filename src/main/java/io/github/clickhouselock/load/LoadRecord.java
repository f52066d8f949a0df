package io.github.clickhouselock.load;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one load. Times are by the server's clock.
 *
 * @param table with its database
 * @param digest the SHA-256 of the body, in hex; empty until all of it has been read
 * @param reason why it was rejected or is in doubt; otherwise empty
 * @param owner the client that sent it
 * @param endedAt null while it is unfinished
 */
public record LoadRecord(
        String table,
        String id,
        Outcome outcome,
        LoadMode mode,
        long rows,
        long bytes,
        String digest,
        String reason,
        String owner,
        Instant startedAt,
        @Nullable Instant endedAt) {
    /** Where a load stands. */
    public enum Outcome {
        /** Its node is sending it, or died while it did. */
        UPLOADING,
        /** It is committed, and any node can finish it. */
        PUBLISHING,
        /** It waits for {@link Loader#settle}. */
        IN_DOUBT,
        LOADED,
        /** This attempt changed nothing. An earlier or later one may have been loaded. */
        REJECTED
    }
}
