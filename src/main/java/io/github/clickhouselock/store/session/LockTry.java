package io.github.clickhouselock.store.session;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.connect.DataSourceConnections;
import io.github.clickhouselock.store.sql.Wire;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One try of a piece of the lock's work, whose socket waits no longer than {@code requestTimeout}. */
final class LockTry<T> {
    private static final Logger LOG = LoggerFactory.getLogger(LockTry.class);

    final ConnectionUse<T> use;
    private final Connections connections;
    private final Profile profile;
    private final Duration requestTimeout;
    private final Jdbc.Work<T> work;
    private volatile @Nullable Session session;
    private volatile boolean givenUp;

    LockTry(Connections connections, Profile profile, Duration requestTimeout, Jdbc.Work<T> work) {
        this.connections = connections;
        this.profile = profile;
        this.requestTimeout = requestTimeout;
        this.work = work;
        use = new ConnectionUse<>(connections, this::run);
    }

    private T run(Connection taken) throws SQLException {
        OptionalInt ownTimeout = boundSocketWait(taken);
        try {
            Session opened = new Session(Wire.of(taken), profile, () -> givenUp);
            session = opened;
            return work.run(opened);
        } catch (SQLException e) {
            StoreException failure = LockFailures.explain(e, "");
            if (Failover.blamesServer(failure)) {
                connections.suspect(taken);
            }
            if (ErrorCodes.CAUSED_BY_PROFILE.contains(failure.code())) {
                profile.forget();
            }
            throw e;
        } finally {
            ownTimeout.ifPresent(millis -> restoreSocketWait(taken, millis));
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

    void giveUp() {
        givenUp = true;
        use.interrupt();
    }
}
