package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.StoreException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;

/** Lets a thread that may block wait for the loop. {@code publicFailure} makes the exception that it gets when ClickHouse fails. */
public record Answers(LockEngine engine, Function<StoreException, RuntimeException> publicFailure) {

    /** Runs an operation on the loop, and waits for it. */
    public <T> T ask(Function<LockStore, CompletableFuture<T>> operation) {
        return answer(engine.ask(operation));
    }

    /** Every future of the engine has a deadline of its own. */
    public <T> T answer(CompletableFuture<T> future) {
        try {
            return future.join();
        } catch (CompletionException e) {
            throw failure(StoreException.of(e));
        }
    }

    public RuntimeException failure(StoreException cause) {
        return publicFailure.apply(cause);
    }
}
