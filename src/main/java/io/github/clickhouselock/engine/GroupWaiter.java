package io.github.clickhouselock.engine;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;

/**
 * Takes several locks, all or none. It only ever waits for a name while holding names that sort before it, so two
 * groups cannot deadlock. It joins each line as of its own arrival, or it would keep those names for a whole line more. Its state lives on the loop.
 */
public final class GroupWaiter {
    /** The holds in the order of the requests, or the request that failed and how. */
    public sealed interface Result {}

    /** Every lock is held. */
    public record All(List<Hold> holds) implements Result {}

    /** No lock is held. */
    public record None(int request, Outcome outcome) implements Result {}

    private final LockEngine engine;
    private final List<Supplier<AcquireRequest>> requests;
    private final boolean tryOnce;
    private final long arrivedAt;
    private final long deadline;
    private final List<Hold> holds = new ArrayList<>();
    private final CompletableFuture<Result> result = new CompletableFuture<>();
    private List<Waiter> waiting = List.of();
    /** Known from its first grant. */
    private long arrivalByServer;

    private boolean givesWay;
    private boolean cancelled;

    /** {@code requests} are sorted by name, and each gives a request with a new id. A timeout of zero tries once. */
    public GroupWaiter(LockEngine engine, List<Supplier<AcquireRequest>> requests, long timeout) {
        this.engine = engine;
        this.requests = requests;
        tryOnce = timeout == 0;
        arrivedAt = engine.loop.nanoTime();
        deadline = arrivedAt + timeout;
        engine.loop.execute(this::takeRest);
    }

    public CompletableFuture<Result> result() {
        return result;
    }

    public void cancel() {
        engine.loop.execute(() -> {
            cancelled = true;
            waiting.forEach(Waiter::cancel);
        });
    }

    /** See {@link Waiter#giveWay}. */
    public void giveWay() {
        engine.loop.execute(() -> {
            givesWay = true;
            waiting.forEach(Waiter::giveWay);
        });
    }

    private void takeRest() {
        // Two single tries that each took part of the names at once would both fail, so those go one by one.
        if (tryOnce || cancelled || requests.size() - holds.size() <= 1) {
            takeNext();
        } else {
            tryRestAtOnce();
        }
    }

    // Free locks then share their statements.
    private void tryRestAtOnce() {
        List<Waiter> tries = requests.stream()
                .skip(holds.size())
                .map(request -> engine.acquire(request.get().unlimited(timeLeft(), true, 0)))
                .toList();
        waiting = tries;
        CompletableFuture.allOf(tries.stream().map(Waiter::outcome).toArray(CompletableFuture<?>[]::new))
                .thenRunAsync(
                        () -> keepUpToFirstMiss(tries.stream()
                                .map(tried -> tried.outcome().join())
                                .toList()),
                        engine.loop);
    }

    private void keepUpToFirstMiss(List<Outcome> outcomes) {
        Outcome miss = null;
        for (Outcome outcome : outcomes) {
            if (outcome instanceof Outcome.Acquired acquired) {
                if (miss == null) {
                    holds.add(acquired.hold());
                } else {
                    acquired.hold().decline();
                }
            } else if (miss == null) {
                miss = outcome;
            }
        }
        // Each further request would be given time for a first round of its own.
        if (miss != null && !cancelled && engine.loop.nanoTime() - deadline >= 0) {
            fail(holds.size(), miss);
        } else {
            takeNext();
        }
    }

    private long timeLeft() {
        return Math.max(1, deadline - engine.loop.nanoTime());
    }

    private void takeNext() {
        int next = holds.size();
        if (arrivalByServer == 0 && next > 0) {
            arrivalByServer =
                    holds.get(0).info().since() - TimeUnit.NANOSECONDS.toMicros(engine.loop.nanoTime() - arrivedAt);
        }
        if (cancelled) {
            fail(0, new Outcome.Cancelled());
        } else if (next == requests.size()) {
            begin();
        } else {
            AcquireRequest request = requests.get(next).get();
            Waiter waiter = engine.acquire(
                    request.unlimited(tryOnce ? request.timeout() : timeLeft(), tryOnce, arrivalByServer), arrivedAt);
            waiting = List.of(waiter);
            if (givesWay) {
                waiter.giveWay();
            }
            waiter.outcome()
                    .thenAcceptAsync(
                            outcome -> {
                                if (outcome instanceof Outcome.Acquired acquired) {
                                    holds.add(acquired.hold());
                                    takeRest();
                                } else {
                                    fail(next, outcome);
                                }
                            },
                            engine.loop);
        }
    }

    private void begin() {
        for (int i = 0; i < holds.size(); i++) {
            if (!holds.get(i).isValid()) {
                fail(
                        i,
                        new Outcome.Failed(StoreException.unavailable(
                                "Lock " + Text.quote(holds.get(i).info().name())
                                        + " was lost while the others of its group were awaited")));
                return;
            }
        }
        for (int i = 0; i < holds.size(); i++) {
            AcquireRequest request = requests.get(i).get();
            holds.get(i).setHoldAtLeast(request.holdAtLeast());
            if (request.holdAtMost() > 0) {
                holds.get(i).setHoldAtMost(request.holdAtMost());
            }
        }
        result.complete(new All(List.copyOf(holds)));
    }

    private void fail(int request, Outcome outcome) {
        CompletableFuture.allOf(holds.stream().map(Hold::decline).toArray(CompletableFuture<?>[]::new))
                .whenComplete((givenBack, failure) -> result.complete(new None(request, outcome)));
    }
}
