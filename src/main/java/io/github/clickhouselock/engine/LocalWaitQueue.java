package io.github.clickhouselock.engine;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.Sharing;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** This client's contenders for one name, in order of arrival. Only those that could be inside together talk to the store. */
final class LocalWaitQueue {
    /** How long after its timeout a request waits for the answer to a statement that is under way. */
    static final long GRACE = TimeUnit.MILLISECONDS.toNanos(700);

    final String name;
    final RecentAnswers answers;

    private final LockEngine engine;
    private final Deque<Waiter> queued = new ArrayDeque<>(1);
    /** Queued, but only until it is known whether the lock is busy. */
    private final List<Waiter> impatient = new ArrayList<>(0);

    private final List<Waiter> attempting = new ArrayList<>(1);
    private final List<ActiveClaim> claims = new ArrayList<>(1);
    /** Each claim that is being attempted, held or ended. */
    private final List<ClaimSpec> inUse = new ArrayList<>(1);

    LocalWaitQueue(LockEngine engine, String name) {
        this.engine = engine;
        this.name = name;
        answers = new RecentAnswers(engine.loop);
    }

    void add(Waiter waiter) {
        waiter.alarm = engine.loop.schedule(waiter.request.timeout(), () -> onTimeout(waiter));
        Deque<Waiter> later = new ArrayDeque<>(0);
        while (waiter.request.spec().waitingSince() != 0
                && !queued.isEmpty()
                && queued.getLast().arrivedAt - waiter.arrivedAt > 0) {
            later.push(queued.removeLast());
        }
        queued.add(waiter);
        queued.addAll(later);
        if (waiter.request.spec().tryOnce()) {
            impatient.add(waiter);
        }
        stopLingering();
        moveOn();
    }

    void stopLingering() {
        claims().forEach(ActiveClaim::stopLingering);
    }

    private void onTimeout(Waiter waiter) {
        waiter.overdue = true;
        waiter.alarm = engine.loop.schedule(
                GRACE, () -> dismiss(waiter, verdictOn(waiter).orElseGet(() -> Attempt.noAnswer(waiter.request))));
        Attempt attempt = waiter.attempt;
        if (attempt == null) {
            if (!waiter.request.spec().tryOnce()) {
                impatient.add(waiter);
            }
            answerImpatient();
        } else if (!attempt.inFlight() && !attempt.lookAgainIfResting()) {
            dismiss(waiter, attempt.standing().orElseThrow());
        }
    }

    /** Tells those behind an attempt what it found, so that busy and unreachable are never confused. */
    void answerImpatient() {
        if (impatient.isEmpty()) {
            return;
        }
        List<Waiter> asking = List.copyOf(impatient);
        impatient.clear();
        for (Waiter waiter : asking) {
            verdictOn(waiter)
                    .ifPresentOrElse(
                            outcome -> {
                                queued.remove(waiter);
                                waiter.finish(outcome);
                            },
                            () -> impatient.add(waiter));
        }
    }

    // One that has waited out its time may be told what an earlier attempt found; a single try needs news.
    private Optional<Outcome> verdictOn(Waiter waiter) {
        Attempt own = waiter.attempt;
        return (own != null ? own.standing() : standing())
                .or(() -> waiter.request.spec().tryOnce() ? Optional.empty() : answers.busy());
    }

    private Optional<Outcome> standing() {
        if (!attempting.isEmpty()) {
            return requireNonNull(attempting.get(0).attempt).standing();
        }
        // A claim that is being ended may be about to make room.
        return (claims.isEmpty() || claims.size() < inUse.size())
                ? Optional.empty()
                : Optional.of(
                        new Outcome.Busy(claims.stream().map(ActiveClaim::info).toList()));
    }

    void dismiss(Waiter waiter, Outcome outcome) {
        if (waiter.outcome().isDone()) {
            return;
        }
        Attempt attempt = waiter.attempt;
        if (attempt == null) {
            queued.remove(waiter);
            impatient.remove(waiter);
        } else {
            if (outcome instanceof Outcome.Failed) {
                answers.note(outcome);
            }
            answerImpatient();
            attempting.remove(waiter);
            leave(waiter.request.spec(), engine.end(attempt.stop(), waiter.request.spec(), Ending.Withdrawn::new));
        }
        waiter.finish(outcome);
        moveOn();
    }

    void granted(Waiter waiter, RoundResult.Granted grant) {
        attempting.remove(waiter);
        ActiveClaim active = new ActiveClaim(engine, this, waiter.request, grant);
        claims.add(active);
        Outcome acquired = new Outcome.Acquired(active.start());
        answers.note(acquired);
        waiter.finish(acquired);
        moveOn();
    }

    Optional<Waiter> next() {
        return Optional.ofNullable(queued.peek());
    }

    void handedTo(Waiter next, Hold hold) {
        queued.remove(next);
        impatient.remove(next);
        next.finish(new Outcome.Acquired(hold));
    }

    void ended(ActiveClaim active, ClaimSpec spec, CompletableFuture<Void> tombstone) {
        claims.remove(active);
        leave(spec, tombstone);
    }

    // The next claim waits for the tombstone, or it would find this client in its own way.
    private void leave(ClaimSpec spec, CompletableFuture<Void> tombstone) {
        tombstone.thenRunAsync(
                () -> {
                    inUse.remove(spec);
                    moveOn();
                },
                engine.loop);
    }

    private void moveOn() {
        while (!queued.isEmpty()) {
            ClaimSpec spec = queued.element().request.spec();
            int permits = spec.permits();
            Optional<String> disagreement = Sharing.disagreement(name, permits, claims, ActiveClaim::permits);
            if (disagreement.isEmpty()
                    && !Sharing.admits(permits, inUse, ClaimSpec::permits)
                    && !needsPlaceInLine(spec)) {
                break;
            }
            Waiter next = queued.remove();
            impatient.remove(next);
            if (disagreement.isPresent()) {
                next.finish(new Outcome.Refused(disagreement.get()));
                continue;
            }
            inUse.add(spec);
            attempting.add(next);
            Attempt attempt = new Attempt(engine, this, next);
            next.attempt = attempt;
            attempt.start();
        }
        answerImpatient();
        if (queued.isEmpty() && inUse.isEmpty()) {
            engine.vacate(this);
        }
    }

    /** Behind this client's own sharers, an exclusive request must be in the store, or others' sharers would overtake it. */
    private boolean needsPlaceInLine(ClaimSpec spec) {
        return !spec.tryOnce()
                && attempting.stream()
                        .allMatch(sharer -> requireNonNull(sharer.attempt).hasFoundItBusy())
                && inUse.stream().allMatch(other -> other.permits() == Sharing.SHARED);
    }

    List<String> idsInUse() {
        return inUse.size() == 1 ? List.of() : inUse.stream().map(ClaimSpec::id).toList();
    }

    List<ActiveClaim> claims() {
        return List.copyOf(claims);
    }

    /** An attempt has ended a round, and goes on. */
    void onProgress() {
        answerImpatient();
        // The queued go first, or each would start an attempt of its own.
        dismissIfObstructed(Stream.concat(queued.stream(), attempting.stream())
                .filter(waiter -> waiter.givesWay)
                .toList());
        moveOn();
    }

    void dismissIfObstructed(List<Waiter> waiters) {
        if (attempting.stream()
                .anyMatch(waiter -> requireNonNull(waiter.attempt).isObstructed())) {
            waiters.forEach(waiter -> dismiss(waiter, new Outcome.Cancelled()));
        }
    }

    void cancelWaiters() {
        List<Waiter> all = Stream.concat(queued.stream(), attempting.stream()).toList();
        queued.clear();
        impatient.clear();
        all.forEach(waiter -> dismiss(waiter, new Outcome.Cancelled()));
        stopLingering();
    }
}
