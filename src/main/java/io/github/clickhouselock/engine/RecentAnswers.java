package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.Loop;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** What the store has lately said about one name, and how slowly. It outlasts an attempt, for the waiters behind it. */
final class RecentAnswers {
    /** A round that takes longer than this is an outage, not a distant server. */
    private static final long SLOWEST_ROUND = TimeUnit.SECONDS.toNanos(1);

    private final Loop loop;
    private long slowestRound;
    private @Nullable Outcome busy;
    private long busyAt;

    RecentAnswers(Loop loop) {
        this.loop = loop;
    }

    void noteRound(long took) {
        slowestRound = Math.max(slowestRound, Math.min(took, SLOWEST_ROUND));
    }

    void note(Outcome outcome) {
        busy = outcome instanceof Outcome.Busy ? outcome : null;
        busyAt = loop.nanoTime();
    }

    /** How long a round may take before the store counts as silent. */
    long patience() {
        return LocalWaitQueue.GRACE + 2 * slowestRound;
    }

    /** That the lock is busy, if the store said so recently and nothing has failed since. */
    Optional<Outcome> busy() {
        return Optional.ofNullable(busy).filter(found -> loop.nanoTime() - busyAt < 2 * patience());
    }
}
