package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.StoreException;
import java.util.List;

/** How a request ended. */
public sealed interface Outcome {
    /** The caller holds the lock. */
    record Acquired(Hold hold) implements Outcome {}

    /** The time ran out behind these claims. */
    record Busy(List<ClaimInfo> ahead) implements Outcome {}

    /** The store failed or did not answer. */
    record Failed(StoreException cause) implements Outcome {}

    /** The request contradicts the claims ahead of it. */
    record Refused(String reason) implements Outcome {}

    /** The caller gave up, or the engine closed. */
    record Cancelled() implements Outcome {}
}
