package io.github.clickhouselock;

import java.util.List;

/**
 * A lock at one moment. It is for people and monitors: only an acquire says who may work.
 *
 * @param name the lock's full name
 * @param holders the claims that keep it taken
 * @param waiters the clients in line, oldest first; contenders that queue inside a client are not listed
 */
public record LockStatus(String name, List<LockInfo> holders, List<LockInfo> waiters) {
    public LockStatus {
        holders = List.copyOf(holders);
        waiters = List.copyOf(waiters);
    }

    /** Whether anyone keeps it taken. */
    public boolean isLocked() {
        return !holders.isEmpty();
    }
}
