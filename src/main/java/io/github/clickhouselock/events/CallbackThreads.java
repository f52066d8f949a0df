package io.github.clickhouselock.events;

import io.github.clickhouselock.internal.ElasticExecutor;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Where futures complete and listeners hear of losses. It takes every task, so that each caller gets its answer. */
public final class CallbackThreads implements Executor {
    private final @Nullable Executor preferred;
    private final ThreadPoolExecutor pool;
    private final Executor own;

    public CallbackThreads(@Nullable Executor preferred, ThreadFactory threads) {
        this.preferred = preferred;
        pool = new ThreadPoolExecutor(0, Integer.MAX_VALUE, 5, TimeUnit.SECONDS, new SynchronousQueue<>(), threads);
        own = new ElasticExecutor(pool);
    }

    @Override
    public void execute(Runnable task) {
        try {
            (preferred != null ? preferred : own).execute(task);
        } catch (RejectedExecutionException e) {
            own.execute(task);
        }
    }

    /** Lets idle threads end at once. Late tasks still run. */
    public void retire() {
        pool.setKeepAliveTime(20, TimeUnit.MILLISECONDS);
    }
}
