package io.github.clickhouselock.internal;

import java.time.Duration;

/**
 * A client's memory of finished keys, for the idempotent repository. Every method blocks, and throws the client's
 * exception when ClickHouse fails.
 */
public interface FinishedKeys {
    /** Asks without writing anything. */
    boolean isFinishedOrBusy(String name);

    /** Exact for the holder of the key's lock, who passes its token. */
    boolean isFinished(String name, long token);

    void reclaimIfDue(Duration retention);

    /** False if the table no longer shows the claim with this id, so that its holder may have been force-released. */
    boolean finish(String name, Duration retention, String claimId);

    void forget(String name, Duration retention);

    void forgetAll(String prefix, Duration retention);
}
