package io.github.clickhouselock.engine;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Claim;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Ends a claim, and tries again in the background until it would have expired anyway. */
final class ReleaseRetry {
    /** The longest that a caller waits for a release. */
    static final long PATIENCE = TimeUnit.SECONDS.toNanos(2);

    private static final Logger LOG = LoggerFactory.getLogger(ReleaseRetry.class);
    private static final long FIRST_BACKOFF = TimeUnit.MILLISECONDS.toNanos(30);
    private static final long LEAST_PERSISTENCE = TimeUnit.SECONDS.toNanos(30);

    final CompletableFuture<Void> over = new CompletableFuture<>();

    private final Loop loop;
    private final Claim claim;
    private final ClaimSpec spec;
    private final Supplier<Ending> ending;
    private final long giveUpAt;
    private final CompletableFuture<Void> firstTry = new CompletableFuture<>();
    private Loop.Alarm alarm = Loop.Alarm.NONE;
    private int failures;

    ReleaseRetry(Loop loop, Claim claim, ClaimSpec spec, Supplier<Ending> ending) {
        this.loop = loop;
        this.claim = claim;
        this.spec = spec;
        this.ending = ending;
        giveUpAt = loop.nanoTime() + Math.max(spec.lease(), LEAST_PERSISTENCE);
    }

    CompletableFuture<Void> start() {
        alarm = loop.schedule(PATIENCE, () -> firstTry.complete(null));
        send();
        return firstTry;
    }

    private void send() {
        Ending now = ending.get();
        Futures.calling(() -> claim.end(now)).whenComplete((ended, failure) -> {
            alarm.cancel();
            if (failure == null || !isWorthRetrying(now, StoreException.of(failure))) {
                giveUp();
            } else {
                alarm = loop.schedule(FIRST_BACKOFF << Math.min(failures++, 5), this::send);
                firstTry.complete(null);
            }
        });
    }

    private boolean isWorthRetrying(Ending tried, StoreException failure) {
        if (failures == 0 && tried instanceof Ending.Released) {
            LOG.warn("Could not release lock {} yet: {}", Text.quote(spec.name()), failure.getMessage());
        }
        return !over.isDone()
                && loop.nanoTime() - giveUpAt < 0
                && (failure.retryable() || tried instanceof Ending.Released);
    }

    void giveUp() {
        alarm.cancel();
        if (!over.isDone()) {
            claim.forget();
            over.complete(null);
            firstTry.complete(null);
        }
    }
}
