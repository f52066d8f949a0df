package io.github.clickhouselock.faults;

import java.util.List;

/**
 * One exchange's stay in a locked segment. Times are {@code System.nanoTime}, which Linux shares between processes.
 *
 * @param permits 1 for exclusive, 0 for shared, else the size of the semaphore
 * @param token 0 if the protocol has none
 * @param asked a time before the exchange asked for the lock
 * @param steps a time read inside each step that started; never empty
 */
record Hold(int worker, String name, int permits, long token, long asked, List<Long> steps, End end) {
    enum End {
        COMPLETED,
        LOST,
        KILLED,
        FAILED,
        OPEN
    }

    /** What some exclusive holds do as well. */
    enum Extra {
        GUARDED_STATEMENT,
        SECOND_NAME,
        LINGERING_CLAIM
    }

    long entered() {
        return steps.get(0);
    }

    long lastSeen() {
        return steps.get(steps.size() - 1);
    }

    boolean isExclusive() {
        return permits == 1;
    }

    /** The process may pause between the lease check and the clock, so a lone step proves nothing about its own time. */
    boolean isProven() {
        return end == End.COMPLETED || steps.size() > 1;
    }

    /** A step that starts vouches for the time of the one before it, and a clean end vouches for them all. */
    long provenUntil() {
        return end == End.COMPLETED ? lastSeen() : steps.get(steps.size() - 2);
    }

    /** The lease was valid at this time or later. */
    long validNoEarlierThan() {
        return isProven() ? entered() : asked;
    }
}
