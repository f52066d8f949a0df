package io.github.clickhouselock.store;

/**
 * What a contender asks for. Times are nanoseconds.
 *
 * @param retryDelay zero for adaptive
 * @param tryOnce it takes no place in line when the lock is busy
 * @param detachable the hold may outlive this client's interest in it
 */
public record ClaimSpec(
        String name, String id, long lease, long settle, long retryDelay, boolean tryOnce, boolean detachable) {}
