package io.github.clickhouselock.engine;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.GuardedMutations;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/** Waits, before a release makes their guard false, for the mutations that ClickHouse has accepted from a holder. */
final class MutationWait {
    /** The shortest wait, and the longest for a mutation that is failing or has vanished. */
    private static final long PATIENCE = TimeUnit.SECONDS.toNanos(5);

    private static final long SHORTEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(10);
    private static final long LONGEST_PAUSE = TimeUnit.MILLISECONDS.toNanos(500);

    private final Loop loop;
    private final Supplier<CompletableFuture<GuardedMutations.Progress>> look;
    private final BooleanSupplier isHeld;
    private final long limit;
    private final long startedAt;
    private final Set<String> awaited = new HashSet<>();
    private final CompletableFuture<Optional<String>> outcome = new CompletableFuture<>();
    private long lastWell;

    MutationWait(
            Loop loop,
            long lease,
            Supplier<CompletableFuture<GuardedMutations.Progress>> look,
            BooleanSupplier isHeld) {
        this.loop = loop;
        this.look = look;
        this.isHeld = isHeld;
        limit = Math.max(lease, PATIENCE);
        startedAt = loop.nanoTime();
        lastWell = startedAt;
    }

    /** Completes with the reason why they cannot be counted on, or empty once all have finished. */
    CompletableFuture<Optional<String>> start() {
        lookAgain();
        return outcome;
    }

    /** Like {@link #start}, for a caller that has had a first look. */
    CompletableFuture<Optional<String>> after(GuardedMutations.Progress first) {
        judge(first);
        return outcome;
    }

    private void lookAgain() {
        if (!isHeld.getAsBoolean()) {
            outcome.complete(Optional.of(LeaseRenewer.GONE));
            return;
        }
        Futures.calling(look).whenComplete((progress, failure) -> {
            if (failure == null) {
                judge(progress);
            } else {
                StoreException cause = StoreException.of(failure);
                goOnUnless(
                        !cause.retryable() || isOverdue(),
                        "ClickHouse could not tell at its release whether its guarded mutations had finished: "
                                + cause.getMessage());
            }
        });
    }

    private void judge(GuardedMutations.Progress progress) {
        awaited.removeAll(progress.finished());
        awaited.addAll(progress.unfinished());
        if (awaited.isEmpty()) {
            outcome.complete(Optional.empty());
            return;
        }
        String subject = "its guarded mutation " + Text.quote(awaited.iterator().next());
        boolean troubleLasts = isOverdue() || loop.nanoTime() - lastWell > PATIENCE;
        if (!progress.failure().isEmpty()) {
            goOnUnless(troubleLasts, subject + " keeps failing: " + Text.oneLine(progress.failure()));
        } else if (!progress.unfinished().containsAll(awaited)) {
            goOnUnless(troubleLasts, subject + " was killed, or its server no longer answers");
        } else {
            lastWell = loop.nanoTime();
            goOnUnless(
                    isOverdue(),
                    subject + " had not finished " + Text.of(Duration.ofNanos(limit))
                            + " after the work ended, and may be half done. Send it with mutations_sync=1, or raise lease");
        }
    }

    private boolean isOverdue() {
        return loop.nanoTime() - startedAt > limit;
    }

    private void goOnUnless(boolean hopeless, String reason) {
        if (hopeless) {
            outcome.complete(Optional.of(reason));
        } else {
            loop.schedule(Math.min(SHORTEST_PAUSE + (loop.nanoTime() - startedAt) / 8, LONGEST_PAUSE), this::lookAgain);
        }
    }
}
