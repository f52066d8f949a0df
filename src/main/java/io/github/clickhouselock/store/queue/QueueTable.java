package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.Scope;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** The append-only table under the {@code queue} protocol. Called on the loop. */
public interface QueueTable {
    /** Renewals have statements of their own, so that they never wait behind acquires. */
    enum Lane {
        ORDINARY,
        RENEWAL
    }

    /** Writes rows of one name, all or none. */
    CompletableFuture<Void> append(List<Row> rows, Lane lane);

    /**
     * Sees every append that was acknowledged before this call. Slots that no longer matter may be folded into one
     * released row with their highest token, but never {@code ownSlot}.
     */
    CompletableFuture<Snapshot> read(String name, String ownSlot, Lane lane);

    /** For a caller with no slot of its own. */
    default CompletableFuture<Snapshot> read(String name, Lane lane) {
        return read(name, "", lane);
    }

    /** A cheaper {@link #read}, which does not check that the table is still the same one. */
    CompletableFuture<Snapshot> peek(String name, String ownSlot);

    /** The holders, waiters and unreported stale claims of each name in the scope that has any. */
    CompletableFuture<List<Snapshot>> scan(Scope scope);

    CompletableFuture<Long> serverTime();

    /** The {@link Guard} of a claim that has entered. May be called from any thread. */
    String guard(Row claim);

    CompletableFuture<Void> check();

    void close();
}
