package io.github.clickhouselock.store.keeper;

import java.util.List;
import java.util.concurrent.TimeUnit;

/** Judges whether this client would lose most races for one bucket: how often others write it, and how long a write takes. */
final class Rivalry {
    /** Patches cost more than updates, and pay once half of the updates would fail. */
    private static final double LOSING = 0.7;

    private static final double NOTICEABLE = 0.02;

    private static final double MEMORY = TimeUnit.MILLISECONDS.toNanos(500);
    private static final long BEATEN_FOR = TimeUnit.MILLISECONDS.toNanos(500);
    /** One write that hangs says little about the next. */
    private static final long LONGEST_WRITE = TimeUnit.SECONDS.toNanos(1);

    private double rivalWritesPerNano;
    private long writeTime;
    private long readAt;
    private long beatenUntil;
    private long comparesUntil;
    private int ownWritesSinceRead;

    Rivalry(long now) {
        readAt = now;
        beatenUntil = now;
        comparesUntil = now;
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

    /** For when there is other evidence: a rival with a steady beat can win every race, though it writes seldom. */
    void expectToLose(long now) {
        beatenUntil = now + BEATEN_FOR;
    }

    /** Overrules the evidence for a while. */
    void keepComparing(long now) {
        comparesUntil = now + BEATEN_FOR;
    }

    void stopComparing(long now) {
        comparesUntil = now;
    }

    boolean isLosing(long now) {
        return now - comparesUntil >= 0 && (now - beatenUntil < 0 || rivalWritesPerOwn() >= LOSING);
    }

    /** Updates that share a statement fail together, so their rivals add up. Those that have any then expect to lose. */
    static void judgeTogether(List<Rivalry> round, long now) {
        if (round.stream().mapToDouble(Rivalry::rivalWritesPerOwn).sum() >= LOSING) {
            round.stream()
                    .filter(each -> each.rivalWritesPerOwn() >= NOTICEABLE)
                    .forEach(each -> each.expectToLose(now));
        }
    }

    private double rivalWritesPerOwn() {
        return rivalWritesPerNano * writeTime;
    }
}
