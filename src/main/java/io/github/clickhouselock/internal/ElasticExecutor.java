package io.github.clickhouselock.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/**
 * Runs users' code on threads borrowed from an unbounded pool. Two threads serve any number of short tasks, and more
 * are added while those are occupied. A fixed pool would deadlock once all its tasks waited for queued ones, and the
 * unbounded pool alone would start a thread for each lock of a batch, as {@code SharedResourcesTest} shows.
 */
public final class ElasticExecutor implements Executor {
    private static final Logger LOG = LoggerFactory.getLogger(ElasticExecutor.class);
    private static final int FREE_WORKERS = 2;
    private static final long TICK = TimeUnit.MILLISECONDS.toNanos(3);
    /** A task that has run this long is real work, not a short one whose thread waits for a core. */
    private static final long LONG_TASK = TimeUnit.MILLISECONDS.toNanos(40);

    private static final Executor NEXT_TICK = CompletableFuture.delayedExecutor(TICK, NANOSECONDS, Runnable::run);

    private final Executor threads;
    private final Deque<Runnable> backlog = new ArrayDeque<>();
    private final Map<Thread, Long> busySince = new ConcurrentHashMap<>();
    private int workers;
    private int allowed = FREE_WORKERS;
    private boolean watching;

    /** {@code threads} must accept every task. */
    public ElasticExecutor(Executor threads) {
        this.threads = threads;
    }

    @Override
    public void execute(Runnable task) {
        synchronized (this) {
            backlog.add(task);
        }
        staff();
    }

    private void staff() {
        int hired;
        synchronized (this) {
            hired = Math.max(0, Math.min(backlog.size(), allowed - workers));
            workers += hired;
            if (!watching && !backlog.isEmpty()) {
                watching = true;
                NEXT_TICK.execute(this::resize);
            }
        }
        for (int i = 0; i < hired; i++) {
            try {
                threads.execute(this::work);
            } catch (RuntimeException | OutOfMemoryError e) {
                LOG.warn("Could not start a thread, and will try again: {}", e.toString());
                synchronized (this) {
                    workers--;
                }
            }
        }
    }

    private void resize() {
        long now = System.nanoTime();
        int occupied = (int) busySince.entrySet().stream()
                .filter(busy -> isOccupied(busy.getKey(), now - busy.getValue()))
                .count();
        synchronized (this) {
            int free = occupied >= workers ? Math.min(occupied, backlog.size()) : 0;
            allowed = occupied + Math.max(FREE_WORKERS, free);
            watching = false;
        }
        staff();
    }

    @SuppressWarnings("deprecation") // threadId() needs Java 19
    private static boolean isOccupied(Thread thread, long busyFor) {
        if (busyFor < TICK || busyFor > LONG_TASK) {
            return busyFor > LONG_TASK;
        }
        ThreadInfo info = ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId());
        return info != null && (info.isInNative() || info.getThreadState() != Thread.State.RUNNABLE);
    }

    private void work() {
        for (Runnable task = next(); task != null; task = next()) {
            // Neither one task's logging context nor its interrupt may reach the next.
            MDC.clear();
            Thread.interrupted();
            busySince.put(Thread.currentThread(), System.nanoTime());
            try {
                task.run();
            } catch (RuntimeException | Error e) {
                LOG.error("A task failed", e);
            } finally {
                busySince.remove(Thread.currentThread());
            }
        }
    }

    private synchronized @Nullable Runnable next() {
        Runnable task = workers > allowed ? null : backlog.poll();
        if (task == null) {
            workers--;
        }
        return task;
    }
}
