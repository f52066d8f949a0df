package io.github.clickhouselock.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.Guard;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * One holder's view of its lock. Thread-safe. It is judged by the clock on every look, so a process that wakes from a
 * pause sees its loss before any timer has run, and once lost it stays lost.
 */
public final class Hold {
    private enum Phase {
        HELD,
        RELEASED,
        LOST
    }

    private final ActiveClaim active;
    private final AcquireRequest request;
    private final ClaimInfo info;
    private final boolean abandoned;
    private final long grantedAt;
    private final AtomicReference<Phase> phase = new AtomicReference<>(Phase.HELD);
    private final CompletableFuture<String> loss = new CompletableFuture<>();

    private volatile boolean guarded;

    Hold(ActiveClaim active, AcquireRequest request, ClaimInfo info, boolean abandoned) {
        this.active = active;
        this.request = request;
        this.info = info;
        this.abandoned = abandoned;
        grantedAt = active.loop.nanoTime();
    }

    public ClaimInfo info() {
        return info;
    }

    public boolean abandoned() {
        return abandoned;
    }

    /** Nanoseconds until it is lost, unless it is renewed. */
    public long remaining() {
        long now = active.loop.nanoTime();
        long left = active.renewer.deadline() - now;
        return request.holdAtMost() == 0 ? left : Math.min(left, grantedAt + request.holdAtMost() - now);
    }

    public boolean isValid() {
        if (phase.get() == Phase.HELD && remaining() <= 0) {
            long margin = LeaseRenewer.margin(request.spec().lease());
            if (active.renewer.deadline() - active.loop.nanoTime() > 0) {
                lose(
                        "it was held for longer than holdAtMost (" + Text.of(Duration.ofNanos(request.holdAtMost()))
                                + ")",
                        Math.min(margin, LeaseRenewer.margin(request.holdAtMost())));
            } else {
                lose("its lease could not be renewed in time", margin);
            }
        }
        return phase.get() == Phase.HELD;
    }

    /** Empty if the protocol has none. */
    public Optional<String> guard() {
        guarded = true;
        // A detached hold lives on in the store, which then has the last word.
        boolean mayBeLive = request.spec().detachable() ? !isLost() : isValid();
        return active.claim.guard().map(guard -> mayBeLive ? guard : Guard.NEVER);
    }

    public boolean isLost() {
        return !isValid() && phase.get() == Phase.LOST;
    }

    /** Completes with the reason, on any thread. */
    public CompletableFuture<String> loss() {
        return loss;
    }

    boolean lose(String reason) {
        return lose(reason, LeaseRenewer.margin(request.spec().lease()));
    }

    private boolean lose(String reason, long grace) {
        if (!phase.compareAndSet(Phase.HELD, Phase.LOST)) {
            return false;
        }
        active.loop.execute(() -> active.onLost(grace));
        loss.complete(reason);
        return true;
    }

    boolean letGo() {
        return isValid() && phase.compareAndSet(Phase.HELD, Phase.RELEASED);
    }

    public CompletableFuture<Boolean> renew() {
        return onLoop(() -> isValid() ? active.renewNow() : completedFuture(false));
    }

    /** The work is over. Afterwards {@link #isLost} says for good whether it ended under a valid lease. */
    public CompletableFuture<Void> close() {
        if (letGo()) {
            return onLoop(this::end);
        }
        return isLost() ? onLoop(active::abandon) : completedFuture(null);
    }

    private CompletableFuture<Void> end() {
        if (request.spec().detachable()) {
            return active.detach();
        }
        // A guard names the claim, so it would keep passing for as long as a successor used the same one.
        boolean handedOff = !guarded && request.holdAtLeast() == 0 && active.handOff();
        return handedOff ? completedFuture(null) : active.release(grantedAt + request.holdAtLeast());
    }

    /** Nobody came to use it, so it ends at once and passes on any news of abandonment. */
    public void decline() {
        if (letGo()) {
            onLoop(active::withdraw);
        }
    }

    private <T> CompletableFuture<T> onLoop(Supplier<CompletableFuture<T>> action) {
        return CompletableFuture.supplyAsync(action, active.loop).thenCompose(Function.identity());
    }
}
