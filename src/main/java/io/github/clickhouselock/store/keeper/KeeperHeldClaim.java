package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.HeldClaim;
import io.github.clickhouselock.store.StoreException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** A claim that holds its lock in a bucket: its renewals and its end. */
final class KeeperHeldClaim implements HeldClaim {
    private final BucketEditor bucket;
    private final BucketClaim granted;
    private final List<String> inherited;
    private long token;

    KeeperHeldClaim(BucketEditor bucket, BucketClaim granted, List<String> inherited) {
        this.bucket = bucket;
        this.granted = granted;
        this.inherited = inherited;
        token = granted.token();
    }

    @Override
    public CompletableFuture<Boolean> renew() {
        // Adopted after a release that failed half-way: with its guard gone, it is only good for another release.
        if (granted.id().equals(Guard.revokedId(granted.id()))) {
            return CompletableFuture.completedFuture(false);
        }
        return bucket.edit(draft -> draft.renew(granted.id(), inherited))
                .thenApply(edited ->
                        edited.result() && edited.bucket().holder(granted.id()).isPresent());
    }

    @Override
    public CompletableFuture<Void> revokeGuard() {
        return bucket.edit(draft -> draft.revokeGuard(granted.id())).thenAccept(edited -> {
            if (edited.result()
                    && edited.bucket().holder(Guard.firstId(granted.id())).isPresent()) {
                throw StoreException.unavailable("ClickHouse acknowledged an update that the next read did not return");
            }
        });
    }

    // Its writes replace that one by compare-and-set, whatever the tokens.
    @Override
    public CompletableFuture<OptionalLong> outrank(long storedToken) {
        return renew().thenApply(stillHeld -> stillHeld ? OptionalLong.of(token) : OptionalLong.empty());
    }

    @Override
    public OptionalLong handOff() {
        return OptionalLong.of(++token);
    }

    @Override
    public Optional<String> guard() {
        return Optional.of(bucket.guard(granted));
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        return bucket.edit(draft -> {
                    draft.end(draft.currentId(granted.id()), ending, inherited);
                    return true;
                })
                .thenAccept(edited -> {});
    }
}
