package io.github.clickhouselock.load.run;

import java.util.function.Consumer;

/** A hold on a target's lock. */
public interface TableLock extends AutoCloseable {
    long token();

    /** Throws a {@code StoreException} if the hold has been lost. */
    void requireValid();

    /** Sends a statement with the guard, a condition that fails on the server once the hold has ended. */
    void guarded(Consumer<String> statement);

    @Override
    void close();
}
