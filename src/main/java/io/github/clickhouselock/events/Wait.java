package io.github.clickhouselock.events;

import io.github.clickhouselock.engine.GroupWaiter;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.engine.Waiter;
import io.github.clickhouselock.internal.PendingLock;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * A request on its way through the engine, for a caller who may give up at any time.
 *
 * @param unpack makes what the caller gets, or throws
 * @param discard gives back what was granted to a caller who has gone
 */
public record Wait<O, T>(
        CompletableFuture<O> outcome, Runnable cancel, Runnable giveWay, Function<O, T> unpack, Consumer<O> discard) {
    public static <T> Wait<Outcome, T> of(Waiter waiter, Function<Outcome, T> unpack) {
        return new Wait<>(waiter.outcome(), waiter::cancel, waiter::giveWay, unpack, unwanted -> {
            if (unwanted instanceof Outcome.Acquired acquired) {
                acquired.hold().decline();
            }
        });
    }

    public static <T> Wait<GroupWaiter.Result, T> of(GroupWaiter waiter, Function<GroupWaiter.Result, T> unpack) {
        return new Wait<>(waiter.result(), waiter::cancel, waiter::giveWay, unpack, unwanted -> {
            if (unwanted instanceof GroupWaiter.All all) {
                all.holds().forEach(Hold::decline);
            }
        });
    }

    /** It needs no other thread, so a caller on a full pool of callback threads still gets its answer. */
    public T onThisThread() throws InterruptedException {
        try {
            return unpack.apply(outcome.get());
        } catch (InterruptedException e) {
            cancel.run();
            outcome.thenAccept(discard);
            throw e;
        } catch (ExecutionException e) {
            throw new IllegalStateException("An outcome is never exceptional", e);
        }
    }

    public PendingLock<T> on(Executor callbacks) {
        PendingLock<T> result = new PendingLock<>(giveWay);
        result.whenComplete((granted, failure) -> {
            if (!outcome.isDone()) {
                cancel.run();
            }
        });
        outcome.thenAcceptAsync(
                known -> {
                    try {
                        if (result.isDone() || !result.complete(unpack.apply(known))) {
                            discard.accept(known);
                        }
                    } catch (RuntimeException | Error e) {
                        discard.accept(known);
                        result.completeExceptionally(e);
                    }
                },
                callbacks);
        return result;
    }
}
