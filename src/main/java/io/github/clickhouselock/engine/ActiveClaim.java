package io.github.clickhouselock.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Claim;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.RoundResult;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A granted claim: renews it, watches its deadline, and ends it. Users see it through a {@link Hold}. */
final class ActiveClaim {
    private static final Logger LOG = LoggerFactory.getLogger(ActiveClaim.class);
    private static final long LONGEST_INTERVAL = TimeUnit.SECONDS.toNanos(30);
    private static final long LONGEST_RETRY = TimeUnit.SECONDS.toNanos(1);

    /** How long waiters in this client may pass the lock on before other clients get a turn. */
    private static final long TURN = TimeUnit.MILLISECONDS.toNanos(100);

    final Loop loop;

    private final LockEngine engine;
    private final LocalWaitQueue queue;
    private final Claim claim;
    private final ClaimSpec spec;
    private final ClaimInfo granted;
    private final long turnEnds;
    final @Nullable Supplier<String> guard;

    private volatile long deadline;
    private Hold hold;
    private int handoffs;
    private long confirmedAt;
    private long renewalDue;
    private Loop.Alarm alarm = Loop.Alarm.NONE;
    private @Nullable StoreException lastFailure;
    private @Nullable CompletableFuture<Void> ended;
    private boolean lost;

    ActiveClaim(LockEngine engine, LocalWaitQueue queue, Claim claim, AcquireRequest request, RoundResult.Granted grant) {
        this.engine = engine;
        this.queue = queue;
        this.claim = claim;
        loop = engine.loop;
        spec = request.spec();
        guard = grant.guard();
        confirmedAt = grant.sentAt();
        deadline = confirmedAt + grant.lease() - margin(grant.lease());
        granted = grant.info();
        turnEnds = loop.nanoTime() + TURN;
        // A claim made ahead of its turn has a short lease, and gets the full one unless the hold is brief.
        renewalDue = grant.lease() < spec.lease() ? turnEnds : confirmedAt + interval();
        hold = new Hold(this, request, grant.info(), grant.abandoned());
    }

    /** The holder gives up this long before a rival may enter. It covers clock drift and small steps. */
    static long margin(long lease) {
        return lease / 10;
    }

    Hold start() {
        rearm();
        return hold;
    }

    long deadline() {
        return deadline;
    }

    int permits() {
        return spec.permits();
    }

    ClaimInfo info() {
        return hold.info();
    }

    boolean isHeldAs(String id) {
        // One that is being detached is found in the store, like any other detached hold.
        return hold.info().id().equals(id) && (hold.isValid() || hold.isLost());
    }

    boolean isRenewalLate() {
        return !lost && loop.nanoTime() - confirmedAt > interval() * 3 / 2;
    }

    private long interval() {
        return Math.min(spec.lease() / 3, LONGEST_INTERVAL);
    }

    private long retryPause() {
        return Math.min(spec.lease() / 20, LONGEST_RETRY);
    }

    private void rearm() {
        alarm.cancel();
        alarm = loop.schedule(Math.min(renewalDue - loop.nanoTime(), hold.remaining()), this::tick);
    }

    private void tick() {
        // Looking is what turns a passed deadline into a loss.
        if (hold.isValid()) {
            if (loop.nanoTime() - renewalDue >= 0) {
                renewNow();
            } else {
                rearm();
            }
        }
    }

    CompletableFuture<Boolean> renewNow() {
        return hold.isValid() ? renew() : completedFuture(false);
    }

    private CompletableFuture<Boolean> renew() {
        long sentAt = loop.nanoTime();
        // If this one hangs, the next starts beside it.
        renewalDue = sentAt + Math.min(interval() / 2, Math.max(retryPause(), (deadline - sentAt) / 3));
        rearm();
        return Futures.calling(claim::renew)
                .whenComplete((renewed, failure) -> {
                    if (failure != null) {
                        onFailure(StoreException.of(failure));
                    } else if (renewed) {
                        onRenewed(sentAt);
                    } else {
                        lost = true;
                        hold.lose("it was force-released or taken over");
                    }
                })
                .thenApply(renewed -> hold.isValid());
    }

    private void onRenewed(long sentAt) {
        // Only a renewal that is confirmed before the old deadline counts: after it, a rival may be inside.
        if (ended == null && hold.isValid() && sentAt - confirmedAt > 0) {
            confirmedAt = sentAt;
            deadline = sentAt + spec.lease() - margin(spec.lease());
            renewalDue = sentAt + interval();
            lastFailure = null;
            rearm();
        }
    }

    private void onFailure(StoreException failure) {
        if (ended == null && hold.isValid()) {
            if (lastFailure == null) {
                LOG.warn(
                        "Could not renew lock {}, and will try again: {}", Text.quote(queue.name), failure.getMessage());
            }
            lastFailure = failure;
            long retry = loop.nanoTime() + retryPause();
            renewalDue = retry - renewalDue < 0 ? retry : renewalDue;
            rearm();
        }
    }

    /** The claim stays for {@code grace}, in which work that has not noticed yet may still stop. */
    void onLost(long grace) {
        if (ended == null) {
            lost = true;
            alarm.cancel();
            alarm = loop.schedule(grace, this::abandon);
        }
    }

    CompletableFuture<Void> abandon() {
        return finish(() -> engine.end(claim, spec, Ending.Abandoned::new));
    }

    CompletableFuture<Void> withdraw() {
        return finish(() -> engine.end(claim, spec, Ending.Withdrawn::new));
    }

    /** Gives the lock to the next waiter in this client, with no statement. False if it must go through the store. */
    boolean handOff() {
        long now = loop.nanoTime();
        if (lost
                || ended != null
                || now - turnEnds >= 0
                || deadline - now < TURN
                || handoffs == Claim.HANDOFFS
                || spec.permits() != Sharing.EXCLUSIVE) {
            return false;
        }
        Waiter next =
                queue.next().filter(waiter -> hasSameTerms(waiter.request.spec())).orElse(null);
        OptionalLong token = next == null ? OptionalLong.empty() : claim.handOff();
        if (next == null || token.isEmpty()) {
            return false;
        }
        ClaimInfo info = new ClaimInfo(
                granted.name(),
                granted.id() + "." + ++handoffs,
                granted.owner(),
                granted.state(),
                granted.since(),
                granted.expiresAt(),
                token.getAsLong());
        hold = new Hold(this, next.request, info, false);
        rearm();
        queue.handedTo(next, hold);
        return true;
    }

    private boolean hasSameTerms(ClaimSpec other) {
        return other.permits() == spec.permits() && other.lease() == spec.lease() && !other.detachable();
    }

    CompletableFuture<Void> release(long takenUntil) {
        return finish(() -> engine.end(claim, spec, () -> new Ending.Released(takenUntil - loop.nanoTime())));
    }

    CompletableFuture<Boolean> releaseById() {
        boolean wasHeld = spec.detachable() ? hold.letGo() : hold.isValid() && hold.lose("it was released by its id");
        if (wasHeld) {
            return release(loop.nanoTime()).thenApply(released -> true);
        }
        return hold.isLost()
                ? completedFuture(false)
                : engine.release(queue.name, hold.info().id());
    }

    /** Leaves the claim in the store with a fresh lease, for someone to renew or release by its id. */
    CompletableFuture<Void> detach() {
        return finish(() -> {
            CompletableFuture<Void> done = new CompletableFuture<>();
            Loop.Alarm patience = loop.schedule(ReleaseRetry.PATIENCE, () -> done.complete(null));
            Futures.calling(claim::renew).whenComplete((renewed, failure) -> {
                patience.cancel();
                claim.forget();
                done.complete(null);
            });
            return done;
        });
    }

    // Work may still be running, so the claim is not released.
    void leaveToExpire() {
        hold.lose("the lock client was closed");
        finish(() -> completedFuture(null));
    }

    private CompletableFuture<Void> finish(Supplier<CompletableFuture<Void>> lastWrite) {
        if (ended == null) {
            alarm.cancel();
            ended = lastWrite.get();
            queue.ended(this, spec, ended);
        }
        return ended;
    }
}
