package io.github.clickhouselock.store.keeper;

import java.util.concurrent.TimeUnit;

/** Measures how often others write one bucket, and how long this client's writes of it take. */
final class Rivalry {
    private static final double MEMORY = TimeUnit.MILLISECONDS.toNanos(500);
    /** One write that hangs says little about the next. */
    private static final long LONGEST_WRITE = TimeUnit.SECONDS.toNanos(1);

    private static final long BEATEN_FOR = TimeUnit.MILLISECONDS.toNanos(500);

    private long beatenUntil;
    private double rivalWritesPerNano;
    private long writeTime;
    private long readAt;
    private int ownWritesSinceRead;

    Rivalry(long now) {
        readAt = now;
        beatenUntil = now;
    }

    void noteSent() {
        ownWritesSinceRead++;
    }

    void noteWriteTook(long nanos) {
        long took = Math.min(nanos, LONGEST_WRITE);
        writeTime = writeTime == 0 ? took : writeTime + (took - writeTime) / 4;
    }

    /** A read has shown this many revisions more than the one before it. */
    void noteRead(long revisions, long now) {
        long elapsed = Math.max(1, now - readAt);
        double kept = StrictMath.exp(-elapsed / MEMORY);
        double latest = Math.max(0, revisions - ownWritesSinceRead) / (double) elapsed;
        rivalWritesPerNano = kept * rivalWritesPerNano + (1 - kept) * latest;
        readAt = now;
        ownWritesSinceRead = 0;
    }

    /** A rival with a steady beat can win every race, though it writes seldom. */
    void noteBeaten(long now) {
        beatenUntil = now + BEATEN_FOR;
    }

    boolean wasJustBeaten(long now) {
        return now - beatenUntil < 0;
    }

    double rivalWritesPerOwn() {
        return rivalWritesPerNano * writeTime;
    }
}
