package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.camel.waiting.SegmentThreads;

/** One lock table, as an exchange needs it. Holds are on the same lock if their source and their name are the same. */
public interface LockSource {
    LockClient client();

    SegmentThreads threads();

    /** Fails a starting route on a mistake in the set-up, but not on an outage. */
    void checkOnce();

    /** Runs a further check in the same way. */
    void checkAtStart(Runnable check);
}
