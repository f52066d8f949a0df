package io.github.clickhouselock.store.classic;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.StoreException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** One claim's inserts. Its final delete must come after them all: before one, that insert would revive the lock. */
final class ClassicWrites {
    private CompletableFuture<Void> sent = completedFuture(null);
    private boolean closed;

    CompletableFuture<Void> send(Supplier<CompletableFuture<Void>> statement) {
        if (closed) {
            throw StoreException.refused("The claim has ended");
        }
        CompletableFuture<Void> write = statement.get();
        sent = CompletableFuture.allOf(sent, write).exceptionally(reportedElsewhere -> null);
        return write;
    }

    /** Refuses further inserts, and completes when those in flight are over. */
    CompletableFuture<Void> close() {
        closed = true;
        return sent;
    }
}
