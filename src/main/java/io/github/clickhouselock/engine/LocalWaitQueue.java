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

    private final LockEngine engine;
    private final Deque<Waiter> queued = new ArrayDeque<>(1);
    /** Queued, but only until it is known whether the lock is busy. */
    private final List<Waiter> impatient = new ArrayList<>(0);

    private final List<Waiter> attempting = new ArrayList<>(1);
    private final List<ActiveClaim> claims = new ArrayList<>(1);
    /** The permits of each claim that is being attempted, held or ended. */
    private final List<Integer> permitsInUse = new ArrayList<>(1);

    LocalWaitQueue(LockEngine engine, String name) {
        this.engine = engine;
        this.name = name;
    }

    void add(Waiter waiter) {
        waiter.alarm = engine.loop.schedule(waiter.request.timeout(), () -> onTimeout(waiter));
        queued.add(waiter);
        if (waiter.request.spec().tryOnce()) {
            impatient.add(waiter);
        }
        moveOn();
    }

    private void onTimeout(Waiter waiter) {
        waiter.overdue = true;
        waiter.alarm = engine.loop.schedule(GRACE, () -> dismiss(waiter, Attempt.noAnswer(waiter.request)));
        Attempt attempt = waiter.attempt;
        if (attempt == null) {
            if (!waiter.request.spec().tryOnce()) {
                impatient.add(waiter);
            }
            answerImpatient();
        } else if (!attempt.inFlight()) {
            dismiss(waiter, attempt.standing().orElseThrow());
        }
    }

    /** Tells those behind an attempt what it found, so that busy and unreachable are never confused. */
    void answerImpatient() {
        if (impatient.isEmpty()) {
            return;
        }
        standing().ifPresent(outcome -> {
            List<Waiter> answered = List.copyOf(impatient);
            impatient.clear();
            for (Waiter waiter : answered) {
                queued.remove(waiter);
                waiter.finish(outcome);
            }
        });
    }

    private Optional<Outcome> standing() {
        if (!attempting.isEmpty()) {
            return requireNonNull(attempting.get(0).attempt).standing();
        }
        // A claim that is being ended may be about to make room.
        return (claims.isEmpty() || claims.size() < permitsInUse.size())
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
        waiter.finish(new Outcome.Acquired(active.start()));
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
                    permitsInUse.remove(Integer.valueOf(spec.permits()));
                    moveOn();
                },
                engine.loop);
    }

    private void moveOn() {
        while (!queued.isEmpty()) {
            int permits = queued.element().request.spec().permits();
            Optional<String> disagreement = Sharing.disagreement(name, permits, claims, ActiveClaim::permits);
            if (disagreement.isEmpty() && !Sharing.admits(permits, permitsInUse, Integer::intValue)) {
                break;
            }
            Waiter next = queued.remove();
            impatient.remove(next);
            if (disagreement.isPresent()) {
                next.finish(new Outcome.Refused(disagreement.get()));
                continue;
            }
            permitsInUse.add(permits);
            attempting.add(next);
            Attempt attempt = new Attempt(engine, this, next);
            next.attempt = attempt;
            attempt.start();
        }
        answerImpatient();
        if (queued.isEmpty() && permitsInUse.isEmpty()) {
            engine.vacate(this);
        }
    }

    List<ActiveClaim> claims() {
        return List.copyOf(claims);
    }

    void dismissThoseWhoGiveWay() {
        // The queued go first, or each would start an attempt of its own.
        dismissIfObstructed(Stream.concat(queued.stream(), attempting.stream())
                .filter(waiter -> waiter.givesWay)
                .toList());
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
    }
}
