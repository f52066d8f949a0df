package io.github.clickhouselock.camel.waiting;

import io.github.clickhouselock.internal.ElasticExecutor;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import org.apache.camel.CamelContext;
import org.jspecify.annotations.Nullable;

/** The threads on which a component's exchanges go on after they have waited without one. */
public final class SegmentThreads implements Executor {
    private static final ThreadLocal<Boolean> ON_USERS_POOL = new ThreadLocal<>();

    private final CamelContext context;
    private final @Nullable Executor usersPool;
    private final ExecutorService camelsPool;
    private final Executor elastic = new ElasticExecutor(this::startWorker);

    public SegmentThreads(CamelContext context, @Nullable Executor usersPool) {
        this.context = context;
        this.usersPool = usersPool;
        camelsPool = context.getExecutorServiceManager().newCachedThreadPool(this, "ClickHouseLock");
    }

    /** The default pool, which never makes a task wait for long. */
    @Override
    public void execute(Runnable task) {
        elastic.execute(task);
    }

    private void startWorker(Runnable worker) {
        try {
            camelsPool.execute(worker);
        } catch (RejectedExecutionException stopped) {
            // An exchange that outlasts Camel must still get its callback.
            Thread late = new Thread(null, worker, "clickhouse-lock-late", 0, false);
            late.setDaemon(true);
            late.start();
        }
    }

    /**
     * Where the calling thread's exchange starts its segment, once the default pool has heard of the grant. A thread
     * of the user's pool may be blocked on that exchange, so it is never made to queue for that pool.
     */
    public Executor forNextSegment() {
        Executor pool = usersPool;
        if (pool == null || ON_USERS_POOL.get() != null) {
            return Runnable::run;
        }
        return segment -> pool.execute(() -> {
            ON_USERS_POOL.set(true);
            try {
                segment.run();
            } finally {
                ON_USERS_POOL.remove();
            }
        });
    }

    public void stop() {
        context.getExecutorServiceManager().shutdown(camelsPool);
    }
}
