package io.github.clickhouselock.store.fence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.jdbc.Connections;
import io.github.clickhouselock.store.jdbc.Jdbc;
import io.github.clickhouselock.store.jdbc.Sql;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Finds and ends the running statements that carry certain claims' guards, on every server that this client knows. */
public final class GuardedStatements {
    private static final Logger LOG = LoggerFactory.getLogger(GuardedStatements.class);
    private static final long POLL = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long OTHER_SERVERS_PATIENCE = TimeUnit.SECONDS.toNanos(1);
    private static final long LONGEST_ENDING = TimeUnit.SECONDS.toNanos(5);
    private static final int CLAIMS_PER_STATEMENT = 200;

    private final Loop loop;
    private final Jdbc jdbc;
    private boolean warnedOfGrant;

    public GuardedStatements(Loop loop, Jdbc jdbc) {
        this.loop = loop;
        this.jdbc = jdbc;
    }

    /** Completes when none of them runs any more. Their guards must be false already, or another could start. */
    CompletableFuture<Void> end(String name, List<String> claimIds) {
        if (claimIds.size() > CLAIMS_PER_STATEMENT) {
            return end(name, claimIds.subList(0, CLAIMS_PER_STATEMENT))
                    .thenCompose(ended -> end(name, claimIds.subList(CLAIMS_PER_STATEMENT, claimIds.size())));
        }
        String carriesGuard = claimIds.stream()
                .map(id -> contains(Sql.literal(Guard.firstId(id))))
                .collect(Collectors.joining(" OR ", contains(Guard.MESSAGE) + " AND (", ")"));
        List<Connections> servers = jdbc.eachServer();
        List<CompletableFuture<Boolean>> reached = servers.stream()
                .map(server -> endOn(server, name, carriesGuard, servers.size() > 1))
                .toList();
        return CompletableFuture.allOf(reached.toArray(CompletableFuture<?>[]::new))
                .thenRun(() -> {
                    if (reached.stream().noneMatch(CompletableFuture::join)) {
                        throw StoreException.unavailable("No server answered when asked for the running statements of"
                                + " the last holder of lock " + Text.quote(name));
                    }
                });
    }

    // In hex, or the statement that looks for a guard would find itself.
    private static String contains(String text) {
        return "position(query, " + Sql.hex(text) + ") > 0";
    }

    /** False if the server cannot be reached, and is one of several. */
    private CompletableFuture<Boolean> endOn(Connections server, String name, String condition, boolean oneOfSeveral) {
        CompletableFuture<Boolean> firstLook = isRunning(server, condition);
        if (oneOfSeveral) {
            Loop.Alarm patience = loop.schedule(
                    OTHER_SERVERS_PATIENCE,
                    () -> firstLook.completeExceptionally(StoreException.unavailable("It did not answer in time")));
            firstLook.whenComplete((running, failure) -> patience.cancel());
        }
        return firstLook
                .thenCompose(running -> {
                    if (!running) {
                        return completedFuture(null);
                    }
                    LOG.warn("Ending a statement that an earlier holder of lock {} left running", Text.quote(name));
                    return killUntilGone(server, name, condition, loop.nanoTime() + LONGEST_ENDING);
                })
                .handle((ended, failure) -> failure == null
                        || excuse(
                                server,
                                name,
                                StoreException.of(failure),
                                oneOfSeveral && firstLook.isCompletedExceptionally()));
    }

    private boolean excuse(Connections server, String name, StoreException failure, boolean unreachableAmongSeveral) {
        if (!failure.retryable() && failure.code() != 0) {
            if (!warnedOfGrant) {
                warnedOfGrant = true;
                LOG.warn(
                        "A statement of an earlier holder of lock {} may still be running, and cannot be ended. Grant the"
                                + " lock's user SELECT ON system.processes, and KILL QUERY if loaders use another user: {}",
                        Text.quote(name),
                        failure.getMessage());
            }
            return true;
        }
        if (!unreachableAmongSeveral) {
            throw failure;
        }
        LOG.warn(
                "A statement of an earlier holder of lock {} may still be running on {}: {}",
                Text.quote(name),
                server.describe(),
                failure.getMessage());
        return false;
    }

    // Asked again rather than with SYNC, so that a statement that is slow to end is not taken for a silent server.
    private CompletableFuture<Void> killUntilGone(Connections server, String name, String condition, long giveUpAt) {
        return jdbc.runOn(server, session -> {
                    session.execute("KILL QUERY WHERE " + condition + " ASYNC" + Sql.PINNED);
                    return true;
                })
                .thenCompose(sent -> loop.after(POLL))
                .thenCompose(paused -> isRunning(server, condition))
                .thenCompose(running -> {
                    if (running && loop.nanoTime() - giveUpAt > 0) {
                        throw StoreException.unavailable("A statement of an earlier holder of lock " + Text.quote(name)
                                + " is still running, although it was told to end; see system.processes");
                    }
                    return running ? killUntilGone(server, name, condition, giveUpAt) : completedFuture(null);
                });
    }

    private CompletableFuture<Boolean> isRunning(Connections server, String condition) {
        return jdbc.runOn(
                        server,
                        session -> session.query(
                                                "SELECT count() FROM system.processes WHERE " + condition,
                                                row -> row.getLong(1))
                                        .get(0)
                                > 0)
                .copy();
    }
}
