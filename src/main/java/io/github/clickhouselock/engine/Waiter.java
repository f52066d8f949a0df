package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.Loop;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** A request that has no outcome yet. */
public final class Waiter {
    final AcquireRequest request;
    final long arrivedAt;
    Loop.Alarm alarm = Loop.Alarm.NONE;

    @Nullable
    Attempt attempt;

    boolean overdue;
    boolean givesWay;

    private final LockEngine engine;
    private final CompletableFuture<Outcome> outcome = new CompletableFuture<>();

    Waiter(LockEngine engine, AcquireRequest request, long arrivedAt) {
        this.arrivedAt = arrivedAt;
        this.engine = engine;
        this.request = request;
    }

    public CompletableFuture<Outcome> outcome() {
        return outcome;
    }

    /** Withdraws the request. It may have been granted already, so the caller must still look at the outcome. */
    public void cancel() {
        engine.cancel(this);
    }

    /** Withdraws the request as soon as it waits for more than this client's own holders. */
    public void giveWay() {
        if (!request.spec().tryOnce()) {
            engine.giveWay(this);
        }
    }

    void finish(Outcome result) {
        alarm.cancel();
        outcome.complete(result);
    }
}
