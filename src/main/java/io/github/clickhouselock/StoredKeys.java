package io.github.clickhouselock;

import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.internal.FinishedKeys;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;

/** Waits for the {@link KeyStore}, which lives on the loop. */
final class StoredKeys implements FinishedKeys {
    private final LockEngine engine;
    private final KeyStore keys;

    StoredKeys(LockEngine engine, KeyStore keys) {
        this.engine = engine;
        this.keys = keys;
    }

    @Override
    public boolean isFinishedOrBusy(String name) {
        return ask(locks -> keys.isFinished(name, 0)
                .thenCombine(
                        locks.status(name),
                        (finished, claims) ->
                                finished || claims.stream().anyMatch(claim -> claim.state() != ClaimInfo.State.STALE)));
    }

    @Override
    public boolean isFinished(String name, long token) {
        return ask(locks -> keys.isFinished(name, token));
    }

    @Override
    public void reclaimIfDue(Duration retention) {
        ask(locks -> keys.reclaimIfDue(retention));
    }

    @Override
    public boolean finish(String name, Duration retention, String claimId) {
        return ask(locks -> keys.finish(name, retention)
                .thenCompose(acknowledged -> keys.isFinished(name, 0)
                        .thenCombine(locks.status(name), (readBack, claims) -> {
                            if (!readBack) {
                                throw StoreException.unavailable("ClickHouse acknowledged key " + Text.quote(name)
                                        + " as finished, and the next read did not return it");
                            }
                            return claims.stream().anyMatch(claim -> claim.id().equals(claimId));
                        })));
    }

    @Override
    public void forget(String name, Duration retention) {
        ask(locks -> keys.forget(name, retention));
    }

    @Override
    public void forgetAll(String prefix, Duration retention) {
        ask(locks -> keys.forgetAll(prefix, retention));
    }

    private <T> T ask(Function<LockStore, CompletableFuture<T>> operation) {
        return LockClient.answer(engine.ask(operation));
    }
}
