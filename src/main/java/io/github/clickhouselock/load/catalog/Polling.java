package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;

/** Waits for the server to reach a state, with a deadline. */
public final class Polling {
    private static final long SHORTEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long LONGEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(250);

    private Polling() {}

    /** For a caller that cannot throw {@code InterruptedException}. The thread stays interrupted. */
    public static void untilUnlessInterrupted(Duration longest, String otherwise, BooleanSupplier isReached) {
        try {
            until(longest, otherwise, isReached);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw StoreException.unavailable("The wait was interrupted");
        }
    }

    public static void until(Duration longest, String otherwise, BooleanSupplier isReached)
            throws InterruptedException {
        if (!within(longest, isReached)) {
            throw StoreException.unavailable(otherwise);
        }
    }

    /** False if the time ran out first. */
    public static boolean within(Duration longest, BooleanSupplier isReached) throws InterruptedException {
        long began = System.nanoTime();
        while (!isReached.getAsBoolean()) {
            long waited = System.nanoTime() - began;
            if (waited >= longest.toNanos()) {
                return false;
            }
            // Most waits are over at once, and a long one should not keep the server busy.
            TimeUnit.NANOSECONDS.sleep(Math.min(SHORTEST_PAUSE + waited / 4, LONGEST_PAUSE));
        }
        return true;
    }
}
