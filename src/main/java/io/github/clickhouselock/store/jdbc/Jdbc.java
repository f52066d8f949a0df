package io.github.clickhouselock.store.jdbc;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs blocking JDBC work off the loop, and answers within {@code requestTimeout} whatever the driver does. */
public final class Jdbc {
    private static final Logger LOG = LoggerFactory.getLogger(Jdbc.class);
    private static final int MAX_THREADS = 64;
    private static final long SLOW = TimeUnit.MILLISECONDS.toNanos(500);

    private final Loop loop;
    private final Connections connections;
    private final Duration requestTimeout;
    private final ThreadPoolExecutor threads;
    private final Set<Call<?>> inFlight = new HashSet<>();

    public Jdbc(Loop loop, Connections connections, Duration requestTimeout, ThreadFactory threadFactory) {
        this.loop = loop;
        this.connections = connections;
        this.requestTimeout = requestTimeout;
        threads = new ThreadPoolExecutor(0, MAX_THREADS, 10, TimeUnit.SECONDS, new SynchronousQueue<>(), threadFactory);
    }

    public <T> CompletableFuture<T> run(Work<T> work) {
        return runOn(connections, work);
    }

    public List<Connections> eachServer() {
        return connections.eachServer();
    }

    /** On one of {@link #eachServer}. */
    public <T> CompletableFuture<T> runOn(Connections server, Work<T> work) {
        Call<T> call = new Call<>(server, work);
        try {
            call.task = threads.submit(call);
        } catch (RejectedExecutionException e) {
            return failedFuture(
                    threads.isShutdown()
                            ? closed()
                            : StoreException.unavailable(
                                    connections.describe() + " has left " + MAX_THREADS + " statements unanswered"));
        }
        inFlight.add(call);
        call.alarm = loop.schedule(Math.min(SLOW, requestTimeout.toNanos()), call::onSlow);
        return call.result;
    }

    public void close() {
        threads.shutdown();
        List.copyOf(inFlight).forEach(call -> call.giveUp(closed()));
        connections.close();
    }

    private static StoreException closed() {
        return StoreException.refused("The lock client is closed");
    }

    /** Statements to run on one connection. */
    public interface Work<T> {
        T run(Session session) throws SQLException;
    }

    private final class Call<T> implements Runnable {
        private final Connections connections;
        private final Work<T> work;
        private final CompletableFuture<T> result = new CompletableFuture<>();
        private Loop.Alarm alarm = Loop.Alarm.NONE;
        private @Nullable Future<?> task;
        private volatile @Nullable Connection connection;

        Call(Connections connections, Work<T> work) {
            this.connections = connections;
            this.work = work;
        }

        @Override
        public void run() {
            try {
                T value = runOnConnection();
                loop.execute(() -> finish().complete(value));
            } catch (SQLException | RuntimeException | Error e) {
                StoreException failure = Failures.explain(e, connections.describe());
                loop.execute(() -> finish().completeExceptionally(failure));
            }
        }

        private T runOnConnection() throws SQLException {
            Connection taken = connections.take();
            connection = taken;
            try {
                boundSocketWait(taken);
                return work.run(new Session(taken, result::isDone));
            } catch (SQLException e) {
                if (Failures.blamesServer(e)) {
                    connections.suspect(taken);
                }
                throw e;
            } finally {
                connection = null;
                connections.giveBack(taken);
            }
        }

        // A user's DataSource has no socket timeout by default, and a dead link would keep this thread for ever.
        private void boundSocketWait(Connection taken) {
            try {
                if (connections instanceof DataSourceConnections) {
                    taken.setNetworkTimeout(Runnable::run, Math.toIntExact(requestTimeout.toMillis() + 500));
                }
            } catch (SQLException e) {
                LOG.debug("The dataSource does not take a network timeout", e);
            }
        }

        private void onSlow() {
            Connection slow = connection;
            if (slow != null) {
                connections.suspect(slow);
            }
            alarm = loop.schedule(
                    requestTimeout.toNanos() - SLOW,
                    () -> giveUp(StoreException.unavailable(connections.describe() + " did not answer within "
                            + Text.of(requestTimeout) + " (requestTimeout)")));
        }

        private void giveUp(StoreException failure) {
            finish().completeExceptionally(failure);
            requireNonNull(task).cancel(true);
        }

        private CompletableFuture<T> finish() {
            alarm.cancel();
            inFlight.remove(this);
            return result;
        }
    }
}
