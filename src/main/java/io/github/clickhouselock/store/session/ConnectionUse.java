package io.github.clickhouselock.store.session;

import com.clickhouse.jdbc.ConnectionImpl;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.sql.Failures;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs one piece of work on one connection, on a thread that may block. Every statement goes through it. */
final class ConnectionUse<T> {
    private static final Logger LOG = LoggerFactory.getLogger(ConnectionUse.class);

    private final Connections connections;
    private final Work<T> work;
    private final CompletableFuture<T> answer = new CompletableFuture<>();
    private final AtomicReference<@Nullable Connection> inUse = new AtomicReference<>();
    private @Nullable Future<?> task;

    interface Work<T> {
        T run(Connection connection) throws Exception;
    }

    ConnectionUse(Connections connections, Work<T> work) {
        this.connections = connections;
        this.work = work;
    }

    CompletableFuture<T> start(ExecutorService threads) {
        task = threads.submit(() -> {
            try {
                answer.complete(run());
            } catch (Exception | Error e) {
                answer.completeExceptionally(e);
            }
        });
        return answer;
    }

    private T run() throws Exception {
        Connection taken = connections.take();
        inUse.set(taken);
        boolean broken = false;
        try {
            return work.run(taken);
        } catch (SQLException e) {
            broken = Failures.code(e) == ErrorCodes.NONE;
            throw e;
        } finally {
            if (inUse.getAndSet(null) != null) {
                connections.giveBack(taken);
            }
            if (broken) {
                // Whatever closed this one, such as a proxy's reload, has probably closed the idle ones too.
                connections.discardIdle();
            }
        }
    }

    void suspectServer() {
        Connection slow = inUse.get();
        if (slow != null) {
            connections.suspect(slow);
        }
    }

    /** False if the work had ended. */
    boolean interrupt() {
        return task != null && !answer.isDone() && task.cancel(true);
    }

    /** For work whose socket has no timeout. Only closing that frees a thread that waits on a dead link. */
    void hangUp() {
        Connection connection = interrupt() ? inUse.getAndSet(null) : null;
        try {
            if (connection != null) {
                connection.unwrap(ConnectionImpl.class).close();
                connections.discard(connection);
            }
        } catch (SQLException e) {
            LOG.debug("Could not close a connection", e);
        }
    }
}
