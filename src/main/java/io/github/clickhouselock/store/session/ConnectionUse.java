package io.github.clickhouselock.store.session;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.connect.DataSourceConnections;
import io.github.clickhouselock.store.sql.Wire;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One try of a piece of work, on one connection and a thread that may block. */
final class ConnectionUse<T> {
    private static final Logger LOG = LoggerFactory.getLogger(ConnectionUse.class);

    private final Connections connections;
    /** A constraint on a setting, an unknown setting, and an index or a kind of update that a profile insists on. */
    private static final Set<Integer> CAUSED_BY_PROFILE = Set.of(452, 115, 277, 344);

    private final Profile profile;
    private final Duration requestTimeout;
    private final Jdbc.Work<T> work;
    private final CompletableFuture<T> answer = new CompletableFuture<>();
    private @Nullable Future<?> task;
    private volatile @Nullable Connection connection;
    private volatile @Nullable Session session;
    private volatile boolean givenUp;

    ConnectionUse(Connections connections, Profile profile, Duration requestTimeout, Jdbc.Work<T> work) {
        this.profile = profile;
        this.connections = connections;
        this.requestTimeout = requestTimeout;
        this.work = work;
    }

    CompletableFuture<T> start(ExecutorService threads) {
        task = threads.submit(() -> {
            try {
                answer.complete(run());
            } catch (SQLException | RuntimeException | Error e) {
                answer.completeExceptionally(e);
            }
        });
        return answer;
    }

    private T run() throws SQLException {
        Connection taken = connections.take();
        connection = taken;
        boolean broken = false;
        OptionalInt ownTimeout = OptionalInt.empty();
        try {
            ownTimeout = boundSocketWait(taken);
            Session opened = new Session(Wire.of(taken), profile, () -> givenUp);
            session = opened;
            return work.run(opened);
        } catch (SQLException e) {
            StoreException failure = LockFailures.explain(e, "");
            if (Failover.blamesServer(failure)) {
                connections.suspect(taken);
            }
            if (CAUSED_BY_PROFILE.contains(failure.code())) {
                profile.forget();
            }
            broken = failure.code() == 0;
            throw e;
        } finally {
            connection = null;
            ownTimeout.ifPresent(millis -> restoreSocketWait(taken, millis));
            connections.giveBack(taken);
            if (broken) {
                // Whatever closed this one, such as a proxy's reload, has probably closed the idle ones too.
                connections.discardIdle();
            }
        }
    }

    /**
     * A user's DataSource has no socket timeout by default, and a dead link would keep this thread for ever. Returns the
     * timeout that it replaced.
     */
    private OptionalInt boundSocketWait(Connection taken) {
        try {
            if (connections instanceof DataSourceConnections) {
                int own = taken.getNetworkTimeout();
                taken.setNetworkTimeout(Runnable::run, Math.toIntExact(requestTimeout.toMillis() + 500));
                return OptionalInt.of(own);
            }
        } catch (SQLException e) {
            LOG.debug("The dataSource does not take a network timeout", e);
        }
        return OptionalInt.empty();
    }

    // Not every pool does this, and the next borrower's statements may take far longer than ours.
    private static void restoreSocketWait(Connection taken, int millis) {
        try {
            taken.setNetworkTimeout(Runnable::run, millis);
        } catch (SQLException | RuntimeException e) {
            LOG.debug("Could not restore a connection's network timeout", e);
        }
    }

    boolean hasWritten() {
        Session used = session;
        return used != null && used.hasWritten();
    }

    void suspectServer() {
        Connection slow = connection;
        if (slow != null) {
            connections.suspect(slow);
        }
    }

    void giveUp() {
        givenUp = true;
        if (task != null && !answer.isDone()) {
            task.cancel(true);
        }
    }
}
