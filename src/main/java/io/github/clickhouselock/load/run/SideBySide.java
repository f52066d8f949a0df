package io.github.clickhouselock.load.run;

import io.github.clickhouselock.store.StoreException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** Does one thing for each of several servers at once. */
public final class SideBySide {
    private static final int MOST_THREADS = 32;

    public interface Task<T, R> {
        R run(T item) throws InterruptedException;
    }

    private SideBySide() {}

    /** Every task has ended when it returns or throws, so one that fails holds up no other. An interrupt leaves the thread interrupted. */
    public static <T, R> List<R> map(List<T> items, Task<T, R> task) {
        if (items.size() <= 1) {
            return items.stream().map(item -> run(task, item)).toList();
        }
        ExecutorService threads = Executors.newFixedThreadPool(Math.min(items.size(), MOST_THREADS), work -> {
            Thread thread = new Thread(work, "clickhouse-lock-shard");
            thread.setDaemon(true);
            return thread;
        });
        List<CompletableFuture<R>> results = items.stream()
                .map(item -> CompletableFuture.supplyAsync(() -> run(task, item), threads))
                .toList();
        threads.shutdown();
        if (!awaitEnd(threads)) {
            throw interrupted();
        }
        try {
            return results.stream().map(CompletableFuture::join).toList();
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException failure ? failure : e;
        }
    }

    private static <T, R> R run(Task<T, R> task, T item) {
        try {
            return task.run(item);
        } catch (InterruptedException e) {
            throw interrupted();
        }
    }

    /** False if it was interrupted. It waits all the same, or a lock could be released while a task still sends under it. */
    private static boolean awaitEnd(ExecutorService threads) {
        boolean wasInterrupted = false;
        while (!threads.isTerminated()) {
            try {
                threads.awaitTermination(1, TimeUnit.DAYS);
            } catch (InterruptedException e) {
                wasInterrupted = true;
                threads.shutdownNow();
            }
        }
        return !wasInterrupted;
    }

    private static StoreException interrupted() {
        Thread.currentThread().interrupt();
        return StoreException.unavailable("The load was interrupted");
    }
}
