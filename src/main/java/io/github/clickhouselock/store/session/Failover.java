package io.github.clickhouselock.store.session;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Decides when a statement goes to another server, or to the same one on a fresh connection. Thread-safe. */
final class Failover {
    private static final long SHORTEST_PATIENCE = TimeUnit.SECONDS.toNanos(1);

    private final int servers;
    private final long requestTimeout;
    private volatile boolean spansServers;
    private volatile long patience = SHORTEST_PATIENCE;

    Failover(int servers, Duration requestTimeout) {
        this.servers = servers;
        this.requestTimeout = requestTimeout.toNanos();
    }

    /** Any server will do, also one of several behind a single address. */
    void allowOtherServers() {
        spansServers = true;
    }

    /** Everything but the lock's own conflicts, which every server would report. */
    static boolean blamesServer(StoreException failure) {
        String message = String.valueOf(failure.getMessage());
        return failure.code() == ErrorCodes.THROWN_ON_PURPOSE
                ? message.contains("lags behind")
                : !(message.contains("Bad version") || message.contains("Node exists"));
    }

    /** A write whose outcome is unknown is never sent again from here: each protocol has its own rule for that. */
    boolean triesAgain(StoreException failure, boolean written, int tries) {
        boolean wasNotRun =
                ErrorCodes.TURNED_AWAY.contains(failure.code()) || (!failure.retryable() && failure.code() != 0);
        if (!blamesServer(failure) || (written && !wasNotRun)) {
            return false;
        }
        boolean mayBeTheConnection = failure.code() == 0 && failure.retryable();
        return tries < Math.max(servers, (mayBeTheConnection || (spansServers && failure.retryable())) ? 2 : 1);
    }

    /** How long one server may take. It grows while all are slow, so that a slow cluster still gets its answers. */
    long patience() {
        return spansServers ? Math.min(patience, requestTimeout) : requestTimeout;
    }

    void ranOutOf(long waited) {
        patience = Math.max(patience, Math.min(2 * waited, requestTimeout));
    }

    void answeredIn(long took) {
        if (took < patience / 8) {
            patience = Math.max(SHORTEST_PATIENCE, patience / 2);
        }
    }
}
