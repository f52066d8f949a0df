package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.Loop;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * Runs users' code. Two threads serve any number of short tasks, and more are added only while those are blocked: a
 * fixed pool would let slow work keep granted locks idle, and a cached one would start a thread per lock of a batch.
 */
public final class CallbackPool implements Executor {
    private static final int BASE = 2;
    private static final int MAX = 1024;
    private static final long TICK = TimeUnit.MILLISECONDS.toNanos(3);
    private static final long HOGGING = TimeUnit.MILLISECONDS.toNanos(500);

    private final Loop loop;
    private final ThreadPoolExecutor pool;
    private final Map<Thread, Long> busySince = new ConcurrentHashMap<>();
    private final AtomicBoolean watching = new AtomicBoolean();

    public CallbackPool(Loop loop, ThreadFactory threads) {
        this.loop = loop;
        pool = new ThreadPoolExecutor(BASE, BASE, 5, TimeUnit.SECONDS, new LinkedBlockingQueue<>(), threads);
        pool.setMaximumPoolSize(MAX);
        pool.allowCoreThreadTimeOut(true);
    }

    @Override
    public void execute(Runnable task) {
        pool.execute(() -> {
            busySince.put(Thread.currentThread(), loop.nanoTime());
            try {
                task.run();
            } finally {
                busySince.remove(Thread.currentThread());
            }
        });
        watch();
    }

    private void watch() {
        if (!pool.getQueue().isEmpty() && watching.compareAndSet(false, true)) {
            loop.schedule(TICK, this::resize);
        }
    }

    private void resize() {
        int backlog = pool.getQueue().size();
        int blocked = (int) busySince.entrySet().stream()
                .filter(busy -> isBlocked(busy.getKey(), loop.nanoTime() - busy.getValue()))
                .count();
        int spare = blocked >= pool.getPoolSize() ? Math.max(BASE, Math.min(blocked, backlog)) : BASE;
        pool.setCorePoolSize(Math.min(MAX, blocked + spare));
        watching.set(false);
        watch();
    }

    @SuppressWarnings("deprecation") // threadId() needs Java 19
    private static boolean isBlocked(Thread thread, long busyFor) {
        if (busyFor < TICK || busyFor > HOGGING) {
            return busyFor > HOGGING;
        }
        ThreadInfo info = ManagementFactory.getThreadMXBean().getThreadInfo(thread.getId());
        return info != null && (info.isInNative() || info.getThreadState() != Thread.State.RUNNABLE);
    }

    /** Lets idle threads end at once. Late tasks still run, so that every exchange gets its callback. */
    public void retire() {
        pool.setKeepAliveTime(20, TimeUnit.MILLISECONDS);
    }
}
