package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Waits for the server to reach a state, with a deadline. */
public final class Polling {
    private static final long PAUSE_MILLIS = 20;

    private Polling() {}

    public static void until(Duration longest, String otherwise, BooleanSupplier isReached)
            throws InterruptedException {
        long giveUpAt = System.nanoTime() + longest.toNanos();
        while (!isReached.getAsBoolean()) {
            if (System.nanoTime() - giveUpAt > 0) {
                throw StoreException.unavailable(otherwise);
            }
            Thread.sleep(PAUSE_MILLIS);
        }
    }
}
