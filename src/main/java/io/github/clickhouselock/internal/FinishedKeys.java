package io.github.clickhouselock.internal;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * A client's memory of finished keys, for the idempotent repository. Every method blocks, and throws the client's
 * exception when ClickHouse fails.
 */
public interface FinishedKeys {
    /** Where a key stands. */
    enum Standing {
        FREE,
        IN_PROGRESS,
        FINISHED
    }

    /** Asks without taking a lock. With {@code keepFor}, a mark that has less than half of that left is prolonged. */
    Standing look(String name, @Nullable Duration keepFor);

    /** Exact for the holder of the key's lock, who passes its token. */
    boolean isFinished(String name, long token);

    void reclaimIfDue(Duration retention);

    /** False if the table no longer shows the claim with this id, so that its holder may have been force-released. */
    boolean finish(String name, Duration retention, String claimId);

    /** False if it was not finished. */
    boolean forget(String name);

    void forgetAll(String prefix);
}
