package io.github.clickhouselock;

import io.github.clickhouselock.store.HistoryStore;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * A finished hold or a failed wait.
 *
 * @param endedAt by its client's clock
 * @param name the lock's full name
 * @param owner the client that held or waited
 * @param token the hold's fencing token; null for a wait and under {@code classic}
 * @param waited how long the request waited
 * @param held how long it held the lock; zero for a wait
 * @param outcome how it ended
 * @param workFailed whether its exchange or command failed, or its holder called {@link Lease#markFailed}
 */
public record LockHistoryEntry(
        Instant endedAt,
        String name,
        String owner,
        @Nullable Long token,
        Duration waited,
        Duration held,
        Outcome outcome,
        boolean workFailed) {
    /** Of work that is not known to have failed. */
    public LockHistoryEntry(
            Instant endedAt,
            String name,
            String owner,
            @Nullable Long token,
            Duration waited,
            Duration held,
            Outcome outcome) {
        this(endedAt, name, owner, token, waited, held, outcome, false);
    }

    /** How a hold or a wait ended. */
    public enum Outcome {
        /** The lease was closed while it was valid. */
        RELEASED,
        /** The lease was closed, and the lock was left to be released by its id. */
        DETACHED,
        /** The lease was lost. */
        LOST,
        /** The lock stayed busy. */
        BUSY,
        /** ClickHouse failed, or the request contradicted those ahead of it. */
        FAILED
    }

    static LockHistoryEntry of(HistoryStore.Entry row) {
        return new LockHistoryEntry(
                row.endedAt(),
                row.name(),
                row.owner(),
                row.token() == 0 ? null : row.token(),
                Duration.ofMillis(row.waitedMillis()),
                Duration.ofMillis(row.heldMillis()),
                Outcome.valueOf(row.outcome().toUpperCase(Locale.ROOT)),
                row.id().endsWith(HistoryStore.Entry.WORK_FAILED));
    }
}
