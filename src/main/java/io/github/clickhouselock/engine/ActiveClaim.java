package io.github.clickhouselock.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.GuardedMutations;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.RoundResult;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** A granted claim, from its first {@link Hold} to its end in the store. */
final class ActiveClaim {
    private enum State {
        HELD,
        /** It is kept with no holder, for this client's next request. */
        LINGERING,
        /** Its holder has lost it, and may not have stopped yet. */
        LOST,
        ENDED
    }

    final Loop loop;
    final GrantedClaim claim;
    final LeaseRenewer renewer;
    final ClaimState stored = new ClaimState();
    private final LockEngine engine;
    private final LocalWaitQueue queue;
    private final ClaimSpec spec;
    private final LocalHandoff handoff;
    private Hold hold;
    private Supplier<Ending> endingAfterLoss = Ending.Abandoned::new;
    private State state = State.HELD;
    /** Ends {@link State#LINGERING} or {@link State#LOST}. */
    private Loop.Alarm timeUp = Loop.Alarm.NONE;
    /** Its last write, once it has ended. */
    private CompletableFuture<Void> ended = completedFuture(null);

    ActiveClaim(LockEngine engine, LocalWaitQueue queue, AcquireRequest request, RoundResult.Granted grant) {
        this.engine = engine;
        this.queue = queue;
        loop = engine.loop;
        claim = grant.claim();
        spec = request.spec();
        handoff = new LocalHandoff(loop, request, grant);
        renewer = new LeaseRenewer(loop, engine.store, spec, grant, this::hold);
        hold = new Hold(this, request, grant.info(), grant.abandoned());
    }

    Hold start() {
        renewer.replan();
        return hold;
    }

    private Hold hold() {
        return hold;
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
        return renewer.isLate();
    }

    CompletableFuture<Boolean> renewNow() {
        return renewer.renewNow();
    }

    /** The claim stays for {@code grace}, in which work that has not noticed yet may still stop. */
    void onLost(long grace, Supplier<Ending> ending) {
        renewer.stop();
        endingAfterLoss = ending;
        if (state != State.ENDED) {
            enter(State.LOST, loop.schedule(grace, this::abandon));
        }
    }

    /** Gives the lock to the next waiter in this client. False if it must go through the store. */
    boolean handOff() {
        Waiter next = renewer.isStopped() || renewer.hasChangedLease()
                ? null
                : queue.next().orElse(null);
        ClaimInfo successor = next == null
                ? null
                : handoff.to(next.request, renewer.deadline()).orElse(null);
        if (next == null || successor == null) {
            return false;
        }
        hold = new Hold(this, next.request, successor, false);
        renewer.replan();
        queue.handedTo(next, hold);
        return true;
    }

    /** Keeps the claim for this client's next request. False if no request could take it over. */
    boolean linger(long atMost) {
        long time = Math.min(atMost, handoff.timeLeft(renewer.deadline()));
        if (time <= 0
                || renewer.isStopped()
                || engine.isClosing()
                || queue.next().isPresent()) {
            return false;
        }
        enter(State.LINGERING, loop.schedule(time, this::stopLingering));
        return true;
    }

    /** If it lingers, it goes to the next waiter in this client, or else back to the store. */
    void stopLingering() {
        if (state == State.LINGERING) {
            enter(State.HELD, Loop.Alarm.NONE);
            if (!handOff()) {
                release(loop.nanoTime());
            }
        }
    }

    CompletableFuture<Void> abandon() {
        return finish(() -> engine.end(claim, spec.withLease(renewer.lease()), endingAfterLoss));
    }

    /** Completes with the reason why the holder's mutations cannot be counted on, or empty once all have finished. */
    CompletableFuture<Optional<String>> awaitMutations(GuardedMutations mutations) {
        return new MutationWait(
                        loop,
                        renewer.lease(),
                        () -> mutations.progress().thenCompose(this::unlessForced),
                        hold::isAlive)
                .start();
    }

    // After a force release, the reason that none is unfinished may be that the successor has ended them.
    private CompletableFuture<GuardedMutations.Progress> unlessForced(GuardedMutations.Progress progress) {
        return engine.store
                .status(spec.name())
                .thenCompose(claims -> claims.stream()
                                .anyMatch(
                                        found -> found.id().equals(spec.id()) && found.state() == ClaimInfo.State.HELD)
                        ? completedFuture(true)
                        : renewNow())
                .thenApply(held -> progress);
    }

    /** For a holder that has lost its lock. If this fails or is slow, a later holder does it. */
    CompletableFuture<Void> endMutations(GuardedMutations mutations) {
        CompletableFuture<Void> done = new CompletableFuture<>();
        Loop.Alarm patience = loop.schedule(ReleaseRetry.PATIENCE, () -> done.complete(null));
        Futures.calling(mutations::end).whenComplete((ended, failure) -> {
            patience.cancel();
            done.complete(null);
        });
        return done;
    }

    CompletableFuture<Void> withdraw() {
        return finish(() -> engine.end(claim, spec.withLease(renewer.lease()), Ending.Withdrawn::new));
    }

    CompletableFuture<Void> release(long takenUntil) {
        return finish(() -> engine.end(
                claim, spec.withLease(renewer.lease()), () -> new Ending.Released(takenUntil - loop.nanoTime())));
    }

    CompletableFuture<Boolean> releaseById() {
        if (spec.detachable() && hold.beginClosing()) {
            return hold.finishClosing()
                    .thenCompose(inOrder -> inOrder
                            ? release(loop.nanoTime()).thenApply(released -> true)
                            : hold.endAfterLoss().thenApply(ended -> {
                                throw AdoptedRelease.lost(
                                        queue.name, hold.loss().join());
                            }));
        }
        boolean wasHeld = !spec.detachable() && hold.isValid() && hold.lose("it was released by its id");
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
                if (Boolean.FALSE.equals(renewed) && !done.isDone()) {
                    hold.foundGone();
                }
                claim.forget();
                done.complete(null);
            });
            engine.whileDetaching(hold.info().id(), done);
            return done;
        });
    }

    // Work may still be running, so the claim is not released.
    void leaveToExpire() {
        hold.lose("the lock client was closed");
        finish(() -> completedFuture(null));
    }

    private CompletableFuture<Void> finish(Supplier<CompletableFuture<Void>> lastWrite) {
        if (state != State.ENDED) {
            enter(State.ENDED, Loop.Alarm.NONE);
            renewer.stop();
            ended = lastWrite.get();
            queue.ended(this, spec, ended);
        }
        return ended;
    }

    private void enter(State next, Loop.Alarm until) {
        timeUp.cancel();
        state = next;
        timeUp = until;
    }
}
