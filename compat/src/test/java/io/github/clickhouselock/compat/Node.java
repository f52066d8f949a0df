package io.github.clickhouselock.compat;

import java.util.List;
import java.util.OptionalLong;

/** A lock client of either version, in types that both class loaders share. */
public interface Node extends AutoCloseable {
    enum Terms {
        PLAIN,
        /** A lease that runs out soon after its client has gone. */
        BRIEF,
        /** Its own client gives it up as lost, and writes that down. */
        OVERRUNNING,
        DETACHED,
        COOLING,
        SHARED,
        TWO_PERMITS
    }

    record Grant(String id, OptionalLong token, boolean abandoned, Runnable renewal, Runnable closing) {
        void renew() {
            renewal.run();
        }

        void close() {
            closing.run();
        }
    }

    Grant acquire(String name, Terms terms) throws InterruptedException;

    /** Whether a single try is turned away. */
    boolean isRefused(String name, Terms terms) throws InterruptedException;

    /** Each claim as its state and its owner, such as {@code HELD 1.0.0}. */
    List<String> claims(String name);

    void renew(String name, String id);

    void release(String name, String id);

    @Override
    void close();
}
