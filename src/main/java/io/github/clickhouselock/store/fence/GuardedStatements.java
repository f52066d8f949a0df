package io.github.clickhouselock.store.fence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.session.Session;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds and ends the running statements that carry certain claims' guards. */
final class GuardedStatements {
    static final long POLL = TimeUnit.MILLISECONDS.toNanos(20);
    static final long LONGEST_ENDING = TimeUnit.SECONDS.toNanos(5);

    private static final Logger LOG = LoggerFactory.getLogger(GuardedStatements.class);

    private final Loop loop;
    private final Jdbc jdbc;
    private final EveryServer servers;
    private final FenceGrants grants;
    private boolean warnedOfGrant;

    GuardedStatements(Loop loop, Jdbc jdbc, FenceGrants grants) {
        this.loop = loop;
        this.jdbc = jdbc;
        this.grants = grants;
        servers = new EveryServer(loop, jdbc, "statement", this::goOnUnseeing);
    }

    // Whether a dead holder used its guard is not stored, and a lock without guards must work without the grant.
    private void goOnUnseeing(String name, StoreException denial) {
        grants.failIfRequired(denial);
        if (!warnedOfGrant) {
            warnedOfGrant = true;
            LOG.warn(
                    "This user cannot see whether an earlier holder of lock {} left a guarded statement running."
                            + " If other users of this lock use the guard, grant this one SELECT ON system.processes",
                    Text.quote(name));
        }
    }

    /** Completes when none of them runs any more. Their guards must be false already, or another could start. */
    CompletableFuture<Void> end(Guards guards) {
        return guards.inParts(part -> end(part.name(), part.ofClaimsIn("query")));
    }

    private CompletableFuture<?> end(String name, String condition) {
        return servers.visit(name, isRunning(condition), (server, running) -> {
            if (!running) {
                return completedFuture(null);
            }
            return killUntilGone(server, name, condition, loop.nanoTime() + LONGEST_ENDING)
                    .thenRun(() -> LOG.warn(
                            "Ended a statement that an earlier holder of lock {} left running", Text.quote(name)));
        });
    }

    // Asked again rather than with SYNC, so that a statement that is slow to end is not taken for a silent server.
    private CompletableFuture<Void> killUntilGone(Connections server, String name, String condition, long giveUpAt) {
        return jdbc.runOn(server, session -> {
                    session.execute("KILL QUERY WHERE " + condition + " ASYNC" + Session.PINNED);
                    return true;
                })
                .exceptionally(failure -> {
                    throw FenceGrants.ofKill(
                            failure,
                            "A statement of an earlier holder of lock " + Text.quote(name)
                                    + " is still running as another user. Try again when it has ended, or grant the lock's user KILL QUERY");
                })
                .thenCompose(sent -> loop.after(POLL))
                .thenCompose(paused -> jdbc.runOn(server, isRunning(condition)))
                .thenCompose(running -> {
                    if (running && loop.nanoTime() - giveUpAt > 0) {
                        throw StoreException.unavailable("A statement of an earlier holder of lock " + Text.quote(name)
                                + " is still running, although it was told to end; see system.processes");
                    }
                    return running ? killUntilGone(server, name, condition, giveUpAt) : completedFuture(null);
                });
    }

    private static Jdbc.Work<Boolean> isRunning(String condition) {
        return session ->
                session.query("SELECT count() FROM system.processes WHERE " + condition, row -> row.getLong(1))
                                .get(0)
                        > 0;
    }
}
