package io.github.clickhouselock.store;

import static java.util.concurrent.CompletableFuture.failedFuture;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Helpers for futures on the loop. */
public final class Futures {
    private Futures() {}

    /** Fails only if all fail, so that what a cleanup has marked as reported does reach its caller. */
    public static <T> CompletableFuture<List<T>> thoseThatSucceed(List<CompletableFuture<T>> futures) {
        return CompletableFuture.allOf(futures.toArray(CompletableFuture<?>[]::new))
                .handle((all, failure) -> {
                    List<T> results = futures.stream()
                            .filter(future -> !future.isCompletedExceptionally())
                            .map(CompletableFuture::join)
                            .toList();
                    if (failure != null && results.isEmpty()) {
                        throw StoreException.of(failure);
                    }
                    return results;
                });
    }

    /** Turns an exception that the call throws into a failed future. */
    public static <T> CompletableFuture<T> calling(Supplier<CompletableFuture<T>> call) {
        try {
            return call.get();
        } catch (RuntimeException | Error e) {
            return failedFuture(e);
        }
    }
}
