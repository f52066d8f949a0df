package io.github.clickhouselock.camel;

import io.github.clickhouselock.load.run.SharedAppends;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The loads of one producer that have left their consumer's thread. It bounds their number, and ends them in their order. */
final class InFlight {
    /** One full group can gather while another is loaded. */
    static final int MOST = 2 * SharedAppends.LARGEST_GROUP;

    private static final ThreadLocal<Boolean> IS_ENDING_ONE = new ThreadLocal<>();

    private final Semaphore places = new Semaphore(MOST, true);
    private CompletableFuture<?> loaded = CompletableFuture.completedFuture(null);
    private CompletableFuture<?> ended = loaded;

    /** A thread that ends one load would wait for itself, if it waited for the end of a later one. */
    static boolean mayLeaveThisThread() {
        return IS_ENDING_ONE.get() == null;
    }

    /** Waits while too many are in flight. */
    <T> void add(Supplier<CompletableFuture<T>> submit, Consumer<T> end, Executor threads) throws InterruptedException {
        places.acquire();
        try {
            chain(submit, end, threads);
        } catch (RuntimeException e) {
            places.release();
            throw e;
        }
    }

    private synchronized <T> void chain(Supplier<CompletableFuture<T>> submit, Consumer<T> end, Executor threads) {
        CompletableFuture<T> load = submit.get();
        loaded = CompletableFuture.allOf(loaded, load);
        ended = CompletableFuture.allOf(ended, load)
                .handleAsync(
                        (done, failureOfAnEarlierEnd) -> {
                            IS_ENDING_ONE.set(true);
                            try {
                                end.accept(load.join());
                                return true;
                            } finally {
                                IS_ENDING_ONE.remove();
                                places.release();
                            }
                        },
                        threads);
    }

    /** So that a load on the consumer's own thread does not pass them. */
    void awaitLoads() throws InterruptedException {
        CompletableFuture<?> last;
        synchronized (this) {
            last = loaded;
        }
        try {
            last.get();
        } catch (ExecutionException e) {
            throw new IllegalStateException("A load's failure is in its result", e);
        }
    }
}
