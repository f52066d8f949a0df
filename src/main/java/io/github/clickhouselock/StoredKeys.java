package io.github.clickhouselock;

import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.internal.FinishedKeys;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Waits for the {@link KeyStore}, which lives on the loop. */
final class StoredKeys implements FinishedKeys {
    private final LockEngine engine;
    private final KeyStore keys;

    StoredKeys(LockEngine engine, KeyStore keys) {
        this.engine = engine;
        this.keys = keys;
    }

    @Override
    public Standing look(String name, @Nullable Duration keepFor) {
        return ask(locks -> keys.find(name, 0).thenCombine(locks.status(name), (mark, claims) -> {
            if (mark.isPresent()) {
                prolongIfDue(mark.get(), keepFor);
                return Standing.FINISHED;
            }
            boolean busy = claims.stream().anyMatch(claim -> claim.state() != ClaimInfo.State.STALE);
            return busy ? Standing.IN_PROGRESS : Standing.FREE;
        }));
    }

    // In the background: if it fails, the next look tries again.
    private void prolongIfDue(KeyStore.Mark mark, @Nullable Duration keepFor) {
        if (keepFor != null && mark.expiresAt() - mark.seenAt() < keepFor.toMillis() * 1000 / 2) {
            keys.prolong(mark, keepFor);
        }
    }

    @Override
    public boolean isFinished(String name, long token) {
        return ask(locks -> keys.find(name, token)).isPresent();
    }

    @Override
    public void reclaimIfDue(Duration retention) {
        ask(locks -> keys.reclaimIfDue(retention));
    }

    @Override
    public boolean finish(String name, Duration retention, String claimId) {
        return ask(locks -> keys.finish(name, retention)
                .thenCompose(acknowledged -> keys.find(name, 0).thenCombine(locks.status(name), (readBack, claims) -> {
                    if (readBack.isEmpty()) {
                        throw StoreException.unavailable("ClickHouse acknowledged key " + Text.quote(name)
                                + " as finished, and the next read did not return it");
                    }
                    return claims.stream().anyMatch(claim -> claim.id().equals(claimId));
                })));
    }

    @Override
    public boolean forget(String name) {
        Optional<KeyStore.Mark> mark = ask(locks -> keys.find(name, 0));
        mark.ifPresent(found -> ask(locks -> keys.forget(found)));
        return mark.isPresent();
    }

    @Override
    public void forgetAll(String prefix) {
        ask(locks -> keys.forgetAll(prefix));
    }

    private <T> T ask(Function<LockStore, CompletableFuture<T>> operation) {
        return LockClient.answer(engine.ask(operation));
    }
}
