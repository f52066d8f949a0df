package io.github.clickhouselock.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.GuardedMutations;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One holder's view of its lock. Thread-safe. It is judged by the clock on every look, so a process that wakes from a
 * pause sees its loss before any timer has run, and once lost it stays lost.
 */
public final class Hold {
    private enum Phase {
        HELD,
        /** The work is over, and the claim is renewed until its guarded mutations have finished. */
        CLOSING,
        RELEASED,
        LOST
    }

    private final ActiveClaim active;
    private final AcquireRequest request;
    private final ClaimInfo info;
    private final boolean abandoned;
    private volatile long takenUntil;
    private volatile @Nullable Limit limit;
    private @Nullable CompletableFuture<Void> closed;
    private final AtomicReference<Phase> phase = new AtomicReference<>(Phase.HELD);
    private final CompletableFuture<String> loss = new CompletableFuture<>();

    private volatile boolean guarded;
    private volatile boolean mayHaveMutations;

    Hold(ActiveClaim active, AcquireRequest request, ClaimInfo info, boolean abandoned) {
        this.active = active;
        this.request = request;
        this.info = info;
        this.abandoned = abandoned;
        long now = active.loop.nanoTime();
        takenUntil = now + request.holdAtLeast();
        limit = request.holdAtMost() == 0 ? null : new Limit(request.holdAtMost(), now + request.holdAtMost());
    }

    /** A {@code holdAtMost}. */
    private record Limit(long length, long endsAt) {}

    /** Counts from now. False if the hold is no longer valid. */
    public boolean setHoldAtLeast(long nanos) {
        return change(() -> takenUntil = active.loop.nanoTime() + nanos);
    }

    /** Counts from now. False if the hold is no longer valid. */
    public boolean setHoldAtMost(long nanos) {
        return change(() -> limit = new Limit(nanos, active.loop.nanoTime() + nanos));
    }

    // Under the lock that closing takes, so that a change which succeeded is one that the release sees.
    private synchronized boolean change(Runnable change) {
        if (!isValid()) {
            return false;
        }
        change.run();
        active.loop.execute(active.renewer::replan);
        return phase.get() == Phase.HELD;
    }

    /** The time after which the store need not keep the claim, if there is one. */
    OptionalLong neededUntil() {
        Limit current = limit;
        long until = takenUntil;
        return (current == null || request.spec().detachable())
                ? OptionalLong.empty()
                : OptionalLong.of(until - current.endsAt() > 0 ? until : current.endsAt());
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
        Limit current = limit;
        return current == null ? left : Math.min(left, current.endsAt() - now);
    }

    public boolean isValid() {
        return isAlive() && phase.get() == Phase.HELD;
    }

    /** Unlike {@link #isValid} it announces no loss, so it may be called under a monitor. */
    boolean isOpen() {
        return phase.get() == Phase.HELD;
    }

    /** Whether it is valid, or was closed and still needs its claim. */
    boolean isAlive() {
        if (isLive(phase.get()) && remaining() <= 0) {
            Limit passed = limit;
            if (passed != null && active.renewer.deadline() - passed.endsAt() >= 0) {
                lose(
                        "it was held for longer than holdAtMost (" + Text.of(Duration.ofNanos(passed.length())) + ")",
                        LeaseRenewer.margin(Math.min(active.renewer.lease(), passed.length())),
                        this::overstayed);
            } else if (remaining() <= 0) {
                lose("its lease could not be renewed in time");
            }
        }
        return isLive(phase.get());
    }

    private static boolean isLive(@Nullable Phase phase) {
        return phase == Phase.HELD || phase == Phase.CLOSING;
    }

    /** Empty if the protocol has none. */
    public Optional<String> guard() {
        mayHaveMutations = true;
        return statementGuard();
    }

    /** For a holder that sends no mutation with it, so that its release has none to wait for. */
    public Optional<String> statementGuard() {
        guarded = true;
        // Asked for first, so that a release which this look does not see will know of the guard.
        Optional<String> guard = active.claim.guard();
        boolean mayBeLive = mayBeLive();
        return guard.map(text -> mayBeLive ? text : Guard.NEVER);
    }

    /** See {@link GrantedClaim#proveFence}. A guard that is never true needs no fence. */
    public CompletableFuture<Void> proveFence() {
        return mayBeLive() ? active.claim.proveFence() : completedFuture(null);
    }

    // A detached hold lives on in the store, which then has the last word.
    private boolean mayBeLive() {
        return request.spec().detachable() ? !isLost() : isValid();
    }

    /** See {@link GrantedClaim#unannouncedGuard}. */
    public Optional<String> unannouncedGuard() {
        return active.claim.unannouncedGuard();
    }

    /** See {@link GrantedClaim#raiseTokenAbove}. */
    public CompletableFuture<OptionalLong> raiseTokenAbove(long storedToken) {
        return onLoop(
                () -> isValid() ? active.claim.raiseTokenAbove(storedToken) : completedFuture(OptionalLong.empty()));
    }

    public boolean isLost() {
        return !isValid() && phase.get() == Phase.LOST;
    }

    /** Completes with the reason, on any thread. */
    public CompletableFuture<String> loss() {
        return loss;
    }

    public boolean lose(String reason) {
        return lose(reason, LeaseRenewer.margin(active.renewer.lease()), Ending.Abandoned::new);
    }

    private boolean lose(String reason, long grace, Supplier<Ending> ending) {
        if (!isLive(phase.getAndUpdate(now -> isLive(now) ? Phase.LOST : now))) {
            return false;
        }
        active.loop.execute(() -> active.onLost(grace, ending));
        loss.complete(reason);
        return true;
    }

    // Long after the limit, as after a pause, the claim may be gone and the name someone else's.
    private Ending overstayed() {
        long now = active.loop.nanoTime();
        return active.renewer.deadline() + LeaseRenewer.margin(active.renewer.lease()) - now > 0
                ? new Ending.Overstayed(takenUntil - now)
                : new Ending.Abandoned();
    }

    /** Its last renewal, made as it was closed, found the claim gone. */
    void foundGone() {
        if (phase.compareAndSet(Phase.RELEASED, Phase.LOST)) {
            loss.complete(LeaseRenewer.GONE);
        }
    }

    boolean letGo() {
        return isValid() && phase.compareAndSet(Phase.HELD, Phase.RELEASED);
    }

    public CompletableFuture<Boolean> renew() {
        return onLoop(() -> isValid() ? active.renewNow() : completedFuture(false));
    }

    /** Renews it with another lease, which it then keeps. False if the hold is no longer valid. */
    public CompletableFuture<Boolean> changeLease(long nanos) {
        if (request.spec().detachable()) {
            throw new IllegalStateException("A hold that any client may renew keeps its lease");
        }
        return onLoop(() -> isValid() ? active.renewer.changeLease(nanos) : completedFuture(false));
    }

    /** The work is over. Once that completes, {@link #isLost} says for good whether it ended under a valid lease. */
    public synchronized CompletableFuture<Void> close() {
        if (closed == null) {
            if (request.spec().detachable() ? letGo() : beginClosing()) {
                closed = finishClosing().thenCompose(inOrder -> inOrder ? onLoop(this::end) : endAfterLoss());
            } else {
                closed = isLost() ? endAfterLoss() : completedFuture(null);
            }
        }
        return closed;
    }

    boolean beginClosing() {
        return isValid() && phase.compareAndSet(Phase.HELD, Phase.CLOSING);
    }

    /** Lets its guarded mutations finish. False if it was lost meanwhile, or is lost because they did not. */
    CompletableFuture<Boolean> finishClosing() {
        return awaitMutations().thenApply(over -> markReleased());
    }

    /** Completes when its guarded mutations have finished, or it is lost. */
    public CompletableFuture<Void> awaitMutations() {
        return mutations()
                .filter(mutations -> isAlive())
                .map(mutations -> onLoop(() -> active.awaitMutations(mutations))
                        .acceptEither(loss.thenApply(Optional::of), trouble -> trouble.ifPresent(this::lose)))
                .orElseGet(() -> completedFuture(null));
    }

    private boolean markReleased() {
        return phase.updateAndGet(now -> now == Phase.CLOSING ? Phase.RELEASED : now) == Phase.RELEASED;
    }

    private Optional<GuardedMutations> mutations() {
        return mayHaveMutations ? active.claim.mutations() : Optional.empty();
    }

    // The loss has been passed to the loop by the time that it is announced.
    CompletableFuture<Void> endAfterLoss() {
        return loss.thenCompose(reason -> onLoop(active::abandon))
                .thenCompose(ended -> mutations()
                        .map(left -> onLoop(() -> active.endMutations(left)))
                        .orElseGet(() -> completedFuture(null)));
    }

    /** What the holders before it under the same claim have stored. */
    public ClaimState claimState() {
        return active.stored;
    }

    private CompletableFuture<Void> end() {
        if (request.spec().detachable()) {
            return active.detach();
        }
        // A guard names the claim, so it would keep passing for as long as a successor used the same one.
        boolean staysInClient = !guarded
                && takenUntil - active.loop.nanoTime() <= 0
                && (active.handOff() || active.linger(request.linger()));
        return staysInClient ? completedFuture(null) : active.release(takenUntil);
    }

    /** Nobody came to use it, so it ends at once and passes on any news of abandonment. */
    public CompletableFuture<Void> decline() {
        return letGo() ? onLoop(active::withdraw) : completedFuture(null);
    }

    private <T> CompletableFuture<T> onLoop(Supplier<CompletableFuture<T>> action) {
        return CompletableFuture.supplyAsync(action, active.loop).thenCompose(Function.identity());
    }
}
