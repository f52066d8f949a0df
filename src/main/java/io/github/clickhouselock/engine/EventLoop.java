package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.Loop;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The real {@link Loop}. It is never shut down, so no task is ever dropped; its thread ends once it is idle. */
public final class EventLoop implements Loop {
    private static final Logger LOG = LoggerFactory.getLogger(EventLoop.class);

    private final ScheduledThreadPoolExecutor executor;

    public EventLoop(ThreadFactory threads) {
        executor = new ScheduledThreadPoolExecutor(1, threads);
        executor.setRemoveOnCancelPolicy(true);
    }

    @Override
    public long nanoTime() {
        return System.nanoTime();
    }

    @Override
    public void execute(Runnable task) {
        schedule(0, task);
    }

    @Override
    public Alarm schedule(long delayNanos, Runnable task) {
        Future<?> scheduled = executor.schedule(() -> runLogged(task), delayNanos, TimeUnit.NANOSECONDS);
        return () -> scheduled.cancel(false);
    }

    private static void runLogged(Runnable task) {
        try {
            task.run();
        } catch (RuntimeException | Error e) {
            LOG.error("A lock task failed", e);
        }
    }

    public void retire() {
        executor.setKeepAliveTime(20, TimeUnit.MILLISECONDS);
        executor.allowCoreThreadTimeOut(true);
    }
}
