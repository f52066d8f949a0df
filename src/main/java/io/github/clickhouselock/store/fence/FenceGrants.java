package io.github.clickhouselock.store.fence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Jdbc;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Proves that this client's user can see what carries a guard. It is asked for when a guard is first read, so a client
 * that never reads one needs none of these grants.
 */
final class FenceGrants {
    private static final String GRANTS =
            "SELECT ON system.processes, SELECT ON system.mutations and SELECT ON system.merges";

    // The columns are those that the fence reads, because a grant can name single ones.
    private static final String PROBE = "SELECT ignore(query) FROM system.processes WHERE 0"
            + " UNION ALL SELECT ignore(database, table, mutation_id, command, is_done, latest_fail_reason,"
            + " `block_numbers.number`) FROM system.mutations WHERE 0"
            + " UNION ALL SELECT ignore(database, table, result_part_name, is_mutation) FROM system.merges WHERE 0";

    private final Loop loop;
    private final EveryServer servers;
    private @Nullable CompletableFuture<Void> asking;
    private volatile boolean proven;

    FenceGrants(Loop loop, Jdbc jdbc) {
        this.loop = loop;
        servers = new EveryServer(loop, jdbc, "statement", (name, denial) -> {
            throw missing(denial);
        });
    }

    static boolean isDenial(int code) {
        return code == ErrorCodes.ACCESS_DENIED;
    }

    /** May be called from any thread. Only a success is remembered, so a new grant needs no restart. */
    CompletableFuture<Void> prove(String name) {
        return proven
                ? completedFuture(null)
                : CompletableFuture.supplyAsync(() -> ask(name), loop).thenCompose(Function.identity());
    }

    private CompletableFuture<Void> ask(String name) {
        if (asking == null || asking.isCompletedExceptionally()) {
            asking = servers.visit(
                            name, session -> session.query(PROBE, row -> true), (server, none) -> completedFuture(null))
                    .thenRun(() -> proven = true);
        }
        return asking;
    }

    /** Whether this client may have handed out a guard. If so, it must never go on without the fence. */
    boolean areRequired() {
        return proven;
    }

    void failIfRequired(StoreException denial) {
        if (proven) {
            throw missing(denial);
        }
    }

    /** A kill that is denied is never excused, because the lock would then pass on beside what it was aimed at. */
    static StoreException ofKill(Throwable failure, String adviceIfDenied) {
        StoreException cause = StoreException.of(failure);
        return isDenial(cause.code()) ? StoreException.refused(adviceIfDenied + ". " + cause.getMessage()) : cause;
    }

    private static StoreException missing(StoreException denial) {
        return new StoreException(
                "The guard needs the grants " + GRANTS + ", or a dead holder's statement would run on under the next"
                        + " holder. " + denial.getMessage(),
                false,
                ErrorCodes.ACCESS_DENIED,
                denial);
    }
}
