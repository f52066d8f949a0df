package io.github.clickhouselock.internal;

import java.util.concurrent.CompletableFuture;

/** What an asynchronous acquire returns. A stopping route uses it to finish its own backlog and wait for nobody else. */
public final class PendingLock<T> extends CompletableFuture<T> {
    private final Runnable giveWay;

    public PendingLock(Runnable giveWay) {
        this.giveWay = giveWay;
    }

    /** From now on the wait is cancelled if another client is in its way, or the store keeps failing. */
    public void giveWayToOtherClients() {
        giveWay.run();
    }
}
