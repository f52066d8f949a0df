package io.github.clickhouselock.store.keeper;

/**
 * Tells a claim's own write from any other. A higher revision or a newer time proves nothing, because rivals write too,
 * and an earlier write may land late. So each write's lease is a few microseconds longer than the one before.
 */
final class LeaseMarks {
    private static final int MARKS = 1000;

    private long wholeMillis;
    private long sent;

    /** {@code lease} is the first to write. */
    LeaseMarks(long lease) {
        wholeMillis = lease - lease % MARKS;
        sent = lease % MARKS;
    }

    /** The lease of the writes from now on. Their marks go on counting. */
    void change(long lease) {
        wholeMillis = lease - lease % MARKS;
    }

    /** Whether a stored lease is longer than the one that is now written, marks aside. */
    boolean isExceededBy(BucketClaim stored) {
        return stored.lease() - wholeMillis >= MARKS;
    }

    /** The write that {@link #next} will name. */
    long peek() {
        return sent;
    }

    /** Names a new write. */
    long next() {
        return sent++;
    }

    long leaseOf(long write) {
        return wholeMillis + write % MARKS;
    }

    /** Whether a lease that was read back is that of this write, or of a later one. */
    boolean shows(long write, BucketClaim readBack) {
        return Math.floorMod(readBack.lease() - write, MARKS) < sent - write;
    }
}
