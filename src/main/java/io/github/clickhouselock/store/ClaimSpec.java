package io.github.clickhouselock.store;

import io.github.clickhouselock.internal.HoldIds;

/**
 * What a contender asks for. Times are nanoseconds.
 *
 * @param retryDelay zero for adaptive
 * @param tryOnce it takes no place in line when the lock is busy
 * @param permits see {@link Sharing}
 * @param waitingSince by the server's clock in microseconds, if it is to join the line as of an earlier time; otherwise zero
 */
public record ClaimSpec(
        String name,
        String id,
        long lease,
        long settle,
        long retryDelay,
        boolean tryOnce,
        int permits,
        long waitingSince) {

    public ClaimSpec(String name, String id, long lease, long settle, long retryDelay, boolean tryOnce, int permits) {
        this(name, id, lease, settle, retryDelay, tryOnce, permits, 0);
    }

    /** Whether the hold may outlive this client's interest in it. */
    public boolean detachable() {
        return HoldIds.isDetachable(id);
    }

    public ClaimSpec withLease(long other) {
        return new ClaimSpec(name, id, other, settle, retryDelay, tryOnce, permits, waitingSince);
    }

    /** For a hold that was found by its id, and is only renewed or ended. */
    public static ClaimSpec adopted(String name, String id, long lease) {
        return new ClaimSpec(name, id, lease, 0, 0, true, Sharing.EXCLUSIVE);
    }
}
