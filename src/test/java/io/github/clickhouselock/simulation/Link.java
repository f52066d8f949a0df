package io.github.clickhouselock.simulation;

import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** One client's way to the server: it delays, reorders, drops and duplicates, and can be cut. */
final class Link {
    private static final long MILLI = 1_000_000;

    final VirtualLoop loop;
    final Random random;
    boolean faulty = true;
    boolean cut;
    int statements;
    int jointUpdates;
    int staleUpdates;
    int patches;
    /** Added to each direction of each statement. */
    Duration distance = Duration.ZERO;

    Duration requestTimeout = Duration.ofMillis(800);

    Link(VirtualLoop loop, Random random) {
        this.loop = loop;
        this.random = random;
    }

    boolean happens(int percent) {
        return faulty && random.nextInt(100) < percent;
    }

    /** Mostly milliseconds, and now and then longer than a lease. */
    CompletableFuture<Void> delay() {
        long most = happens(6) ? (happens(30) ? 1500 : 200) * MILLI : 4 * MILLI;
        return loop.after(distance.toNanos() + 1 + random.nextLong(most));
    }

    <T> CompletableFuture<T> call(Supplier<CompletableFuture<T>> server) {
        statements++;
        CompletableFuture<T> reply = new CompletableFuture<>();
        Loop.Alarm timeout = loop.schedule(
                requestTimeout.toNanos(), () -> reply.completeExceptionally(StoreException.unavailable("timeout")));
        if (cut || happens(1)) {
            return reply;
        }
        if (happens(3)) {
            delay().thenCompose(sent -> server.get());
        }
        delay().thenCompose(sent -> server.get())
                .thenAccept(result -> delay().thenRun(() -> {
                    if (!happens(1)) {
                        timeout.cancel();
                        reply.complete(result);
                    }
                }));
        return reply;
    }
}
