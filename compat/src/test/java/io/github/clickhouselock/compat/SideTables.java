package io.github.clickhouselock.compat;

import java.util.List;
import java.util.Optional;

/** Stored state, finished keys and history of any version from 1.1.0 on, in types that all class loaders share. */
public interface SideTables extends AutoCloseable {
    /** Under the lock, stores the text and returns the one that it found. */
    Optional<String> swapState(String name, Optional<String> text) throws InterruptedException;

    /** False if the key is finished or in progress. */
    boolean start(String key);

    void finish(String key);

    boolean knows(String key);

    void forget(String key);

    /** Leaves a released hold and a busy try in the history, and a detached hold of {@code name:detached}. */
    void makeHistory(String name) throws InterruptedException;

    /** Each entry with all of its fields. */
    List<String> history(String name);

    @Override
    void close();
}
