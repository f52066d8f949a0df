package io.github.clickhouselock.faults;

import java.time.Duration;
import java.util.function.BooleanSupplier;

/** Waits that end without failing, because judging is the checker's job. */
final class Patience {
    private Patience() {}

    static boolean until(Duration limit, BooleanSupplier condition) throws InterruptedException {
        long deadline = System.nanoTime() + limit.toNanos();
        while (!condition.getAsBoolean()) {
            if (System.nanoTime() - deadline > 0) {
                return false;
            }
            Thread.sleep(40);
        }
        return true;
    }
}
