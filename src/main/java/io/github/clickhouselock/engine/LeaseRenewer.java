package io.github.clickhouselock.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.StoreException;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Renews one claim, and knows until when it is surely held. */
final class LeaseRenewer {
    static final String GONE = "it was force-released or taken over";

    private static final Logger LOG = LoggerFactory.getLogger(LeaseRenewer.class);
    private static final long LONGEST_INTERVAL = TimeUnit.SECONDS.toNanos(30);
    private static final long LONGEST_RETRY = TimeUnit.SECONDS.toNanos(1);

    private final Loop loop;
    private final LockStore store;
    private final GrantedClaim claim;
    private final String claimId;
    private final ClaimSpec spec;
    private final Supplier<Hold> hold;
    private volatile long deadline;

    /** The shortest lease that the claim may have in the store, on which the deadline rests. */
    private volatile long lease;

    /** The lease that renewals write. */
    private long wantedLease;

    private int leaseChanges;
    private int confirmedChanges;
    private long confirmedAt;
    private long due;
    private Loop.Alarm alarm = Loop.Alarm.NONE;
    private boolean failing;
    private boolean stopped;

    /** {@code hold} gives the claim's current holder. */
    LeaseRenewer(Loop loop, LockStore store, ClaimSpec spec, RoundResult.Granted grant, Supplier<Hold> hold) {
        this.loop = loop;
        this.spec = spec;
        this.hold = hold;
        claim = grant.claim();
        confirmedAt = grant.sentAt();
        this.store = store;
        claimId = grant.info().id();
        lease = spec.lease();
        wantedLease = lease;
        deadline = confirmedAt + validity();
        due = confirmedAt + interval();
    }

    private long validity() {
        return lease - margin(lease);
    }

    /** How far a claim's deadline should lie past the end of its hold. */
    private long spare() {
        return Math.min(lease / 4, LONGEST_RETRY);
    }

    /** Whether the claim already lasts as long as its hold can, so that a renewal would only keep rivals out if this client died. */
    private boolean lastsLongEnough() {
        OptionalLong needed = hold.get().neededUntil();
        return confirmedChanges == leaseChanges && needed.isPresent() && deadline - needed.getAsLong() >= spare() / 2;
    }

    /** Times the next renewal for the current hold. Its last one comes early, so that the claim ends just after it. */
    void replan() {
        OptionalLong needed = hold.get().neededUntil();
        if (!lastsLongEnough()) {
            due = earlier(due, confirmedAt + interval());
            if (needed.isPresent()) {
                due = earlier(due, needed.getAsLong() + spare() - validity());
            }
        }
        rearm();
    }

    private static long earlier(long one, long other) {
        return one - other < 0 ? one : other;
    }

    /** The holder gives up this long before a rival may enter. It covers clock drift and small steps. */
    static long margin(long lease) {
        return lease / 10;
    }

    /** May be read from any thread. */
    long deadline() {
        return deadline;
    }

    /** May be read from any thread. */
    long lease() {
        return lease;
    }

    /** Whether the claim was given another lease than it was granted with. */
    boolean hasChangedLease() {
        return leaseChanges > 0;
    }

    /** Renews with this lease from now on. False if the hold is no longer valid. */
    CompletableFuture<Boolean> changeLease(long next) {
        leaseChanges++;
        wantedLease = next;
        // A shorter lease binds the holder before it is sent, and a longer one counts only when it is confirmed.
        if (next < lease) {
            lease = next;
            deadline = earlier(deadline, loop.nanoTime() + validity());
        }
        claim.setLease(next);
        return renewNow();
    }

    boolean isStopped() {
        return stopped;
    }

    boolean isLate() {
        return !stopped && !lastsLongEnough() && loop.nanoTime() - confirmedAt > interval() * 3 / 2;
    }

    private long interval() {
        return Math.min(lease / 3, LONGEST_INTERVAL);
    }

    private long retryPause() {
        return Math.min(lease / 20, LONGEST_RETRY);
    }

    /** Sets the timer for the next renewal, or for the end of the current hold if that comes first. */
    private void rearm() {
        alarm.cancel();
        if (!stopped) {
            alarm = loop.schedule(Math.min(due - loop.nanoTime(), hold.get().remaining()), this::tick);
        }
    }

    void stop() {
        stopped = true;
        alarm.cancel();
    }

    private void tick() {
        // Looking is what turns a passed deadline into a loss.
        if (hold.get().isAlive()) {
            if (loop.nanoTime() - due < 0) {
                rearm();
            } else if (lastsLongEnough()) {
                lookForForceRelease();
            } else {
                renewNow();
            }
        }
    }

    private void lookForForceRelease() {
        due = loop.nanoTime() + interval();
        rearm();
        store.status(spec.name()).thenAccept(claims -> {
            // A read may be stale, so it is a renewal that has the last word.
            if (!stopped && claims.stream().noneMatch(found -> found.id().equals(claimId))) {
                renewNow();
            }
        });
    }

    /** False if the hold is no longer valid. */
    CompletableFuture<Boolean> renewNow() {
        if (!hold.get().isAlive()) {
            return completedFuture(false);
        }
        long sentAt = loop.nanoTime();
        int changes = leaseChanges;
        // If this one hangs, the next starts beside it.
        due = sentAt + Math.min(interval() / 2, Math.max(retryPause(), (deadline - sentAt) / 3));
        rearm();
        return Futures.calling(claim::renew)
                .whenComplete((renewed, failure) -> {
                    if (failure != null) {
                        onFailure(StoreException.of(failure));
                    } else if (!renewed) {
                        stop();
                        hold.get().lose(GONE);
                    } else if (changes == leaseChanges) {
                        onRenewed(sentAt);
                    }
                })
                .thenApply(renewed -> hold.get().isAlive());
    }

    private void onRenewed(long sentAt) {
        // Only a renewal that is confirmed before the old deadline counts: after it, a rival may be inside.
        if (hold.get().isAlive() && sentAt - confirmedAt > 0) {
            confirmedAt = sentAt;
            confirmedChanges = leaseChanges;
            lease = wantedLease;
            deadline = sentAt + validity();
            due = sentAt + interval();
            failing = false;
            replan();
        }
    }

    private void onFailure(StoreException failure) {
        if (!stopped && hold.get().isAlive()) {
            if (!failing) {
                LOG.warn(
                        "Could not renew lock {}, and will try again: {}",
                        Text.quote(spec.name()),
                        failure.getMessage());
            }
            failing = true;
            due = earlier(due, loop.nanoTime() + retryPause());
            rearm();
        }
    }
}
