package io.github.clickhouselock.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GuardedMutations;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Releases a hold that was found by its id. Nobody else renews it, so this does while its mutations finish. */
final class AdoptedRelease {
    private final Loop loop;
    private final LockStore.Adopted adopted;
    private final String name;
    private final Supplier<CompletableFuture<Boolean>> renew;
    private long renewalDue;
    private boolean held = true;

    AdoptedRelease(Loop loop, LockStore.Adopted adopted, String name, Supplier<CompletableFuture<Boolean>> renew) {
        this.loop = loop;
        this.adopted = adopted;
        this.name = name;
        this.renew = renew;
        renewalDue = loop.nanoTime();
    }

    CompletableFuture<Void> start() {
        return adopted.claim().mutations().map(this::releaseAfter).orElseGet(this::release);
    }

    // A first look that fails leaves the hold as it was, for the caller to release again.
    private CompletableFuture<Void> releaseAfter(GuardedMutations mutations) {
        return mutations
                .progress()
                .thenCompose(first -> first.unfinished().isEmpty()
                        ? release()
                        : new MutationWait(
                                        loop,
                                        adopted.leaseNanos(),
                                        () -> renewIfDue().thenCompose(renewed -> mutations.progress()),
                                        () -> held)
                                .after(first)
                                .thenCompose(trouble -> trouble.map(reason -> abandon(mutations, reason))
                                        .orElseGet(this::release)));
    }

    private CompletableFuture<Void> renewIfDue() {
        long now = loop.nanoTime();
        return now - renewalDue < 0
                ? completedFuture(null)
                : renew.get().thenAccept(renewed -> {
                    held = renewed;
                    renewalDue = now + adopted.leaseNanos() / 3;
                });
    }

    private CompletableFuture<Void> release() {
        return adopted.claim().end(new Ending.Released(0));
    }

    private CompletableFuture<Void> abandon(GuardedMutations mutations, String reason) {
        return adopted.claim()
                .end(new Ending.Abandoned())
                .thenCompose(ended -> mutations.end())
                .handle((ended, leftToSuccessor) -> {
                    throw lost(name, reason);
                });
    }

    static StoreException lost(String name, String reason) {
        return StoreException.refused("Lock " + Text.quote(name) + " was lost: " + reason);
    }
}
