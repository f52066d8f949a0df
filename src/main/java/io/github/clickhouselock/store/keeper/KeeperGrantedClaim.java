package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.StoreException;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A claim that holds its lock in a bucket: its renewals and its end. */
final class KeeperGrantedClaim implements GrantedClaim {
    private final BucketEditor bucket;
    private final BucketClaim granted;
    private final LeaseMarks marks;
    private final List<String> inherited;
    private final List<String> recentlyDead;
    private boolean inheritanceMarked;
    private long token;

    KeeperGrantedClaim(BucketEditor bucket, BucketClaim granted, List<String> inherited, List<String> recentlyDead) {
        this.recentlyDead = recentlyDead;
        this.bucket = bucket;
        this.granted = granted;
        this.inherited = inherited;
        token = granted.token();
        marks = new LeaseMarks(granted.lease());
        marks.next();
    }

    @Override
    public CompletableFuture<Boolean> renew() {
        // Adopted after a release that failed half-way: with its guard gone, it is only good for another release.
        if (granted.id().equals(Guard.revokedId(granted.id()))) {
            return CompletableFuture.completedFuture(false);
        }
        long write = marks.next();
        return bucket.renew(granted.restamped(BucketClaim.State.HELD, marks.leaseOf(write)))
                .thenCompose(readBack -> readBack.holder(granted.id())
                                .filter(marks::isExceededBy)
                                .isPresent()
                        ? shorten()
                        : CompletableFuture.completedFuture(readBack))
                .thenApply(readBack -> {
                    Optional<BucketClaim> mine = readBack.holder(granted.id());
                    if (mine.isPresent() && !marks.shows(write, mine.get())) {
                        throw notReadBack();
                    }
                    if (mine.isPresent()) {
                        markInherited();
                    }
                    return mine.isPresent();
                });
    }

    @Override
    public void setLease(long lease) {
        marks.change(TimeUnit.NANOSECONDS.toMicros(lease));
    }

    // By compare-and-set, with the lease that is wanted at each try, so that it cannot land over a later renewal.
    private CompletableFuture<Bucket> shorten() {
        return bucket.edit(draft -> draft.setLease(granted.id(), marks.leaseOf(marks.next())))
                .thenApply(BucketEditor.Edited::bucket);
    }

    // Beside the renewal, which must not wait for it. If it fails, the next renewal or the release does it.
    private void markInherited() {
        if (!inherited.isEmpty() && !inheritanceMarked) {
            bucket.edit(draft -> draft.inherit(inherited)).thenRun(() -> inheritanceMarked = true);
        }
    }

    static StoreException notReadBack() {
        return StoreException.unavailable("ClickHouse acknowledged an update that the next read did not return. If this"
                + " lasts, look for a proxy that answers in its place");
    }

    @Override
    public CompletableFuture<Void> revokeGuard() {
        return bucket.edit(draft -> draft.revokeGuard(granted.id())).thenAccept(edited -> {
            if (edited.result()
                    && edited.bucket().holder(Guard.firstId(granted.id())).isPresent()) {
                throw notReadBack();
            }
        });
    }

    // Its writes replace that one by compare-and-set, whatever the tokens.
    @Override
    public CompletableFuture<OptionalLong> raiseTokenAbove(long storedToken) {
        return renew().thenApply(stillHeld -> stillHeld ? OptionalLong.of(token) : OptionalLong.empty());
    }

    @Override
    public List<String> recentlyDead() {
        return recentlyDead;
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
