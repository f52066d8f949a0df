package io.github.clickhouselock.store.keeper;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Pacing;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.store.StoreException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** A contender under the {@code keeper} protocol. Only an update that is known to have applied grants. */
final class KeeperContender implements Contender {
    private final Loop loop;
    private final BucketEditor bucket;
    private final ClaimSpec spec;
    private final String owner;
    private final Pacing pacing;

    private long heartbeatDue;

    private boolean mayHaveWritten;
    private boolean ended;

    KeeperContender(Loop loop, BucketEditor bucket, ClaimSpec spec, String owner) {
        this.loop = loop;
        this.bucket = bucket;
        this.spec = spec;
        this.owner = owner;
        pacing = new Pacing(spec);
        heartbeatDue = loop.nanoTime();
    }

    @Override
    public CompletableFuture<RoundResult> advance() {
        long sentAt = loop.nanoTime();
        boolean heartbeat = sentAt - heartbeatDue >= 0;
        BucketClaim holder = item(BucketClaim.State.HELD, spec.lease());
        BucketClaim waiter = spec.tryOnce() ? null : item(BucketClaim.State.WAITING, pacing.waiterLease());
        return bucket.edit(draft -> {
                    // A redo after the withdrawal must not bring the claim back.
                    BucketDraft.Answer answer =
                            ended ? new BucketDraft.Behind(List.of()) : draft.acquire(holder, waiter, heartbeat);
                    mayHaveWritten |= answer instanceof BucketDraft.Taken || waiter != null;
                    return answer;
                })
                .thenApply(edited -> {
                    if (edited.result() instanceof BucketDraft.Taken taken) {
                        return granted(taken, edited.bucket(), sentAt);
                    }
                    if (edited.result() instanceof BucketDraft.Behind behind) {
                        heartbeatDue = heartbeat ? sentAt + pacing.heartbeatInterval() : heartbeatDue;
                        return busy(behind.ahead(), edited.bucket().now());
                    }
                    throw StoreException.refused("No room for lock " + Text.quote(spec.name()) + ": protocol=keeper"
                            + " keeps " + Bucket.MAX_BYTES + " bytes of holders and waiters in each of " + Bucket.COUNT
                            + " buckets. Hold fewer locks at once, shorten their names, or use a second table");
                });
    }

    private RoundResult granted(BucketDraft.Taken taken, Bucket readBack, long sentAt) {
        BucketClaim mine = readBack.holder(spec.id())
                .orElseThrow(() -> StoreException.unavailable("The claim was removed as soon as it was written"));
        if (loop.nanoTime() - sentAt > spec.lease() / 2) {
            throw StoreException.tooSlow();
        }
        return new RoundResult.Granted(
                new KeeperHeldClaim(bucket, mine, taken.inherited()), mine.toInfo(), taken.inherited(), sentAt);
    }

    private RoundResult busy(List<BucketClaim> ahead, long now) {
        Optional<String> disagreement = Sharing.disagreement(spec.name(), spec.permits(), ahead, BucketClaim::permits);
        if (disagreement.isPresent()) {
            return new RoundResult.Refused(disagreement.get());
        }
        List<ClaimInfo> entries =
                ahead.stream().map(item -> item.stampedAt(now).toInfo()).toList();
        return new RoundResult.Busy(entries, pacing.pause(entries, now, loop.nanoTime()));
    }

    private BucketClaim item(BucketClaim.State state, long leaseNanos) {
        return new BucketClaim(
                spec.name(), spec.id(), owner, state, 0, NANOSECONDS.toMicros(leaseNanos), 0, 0, spec.permits());
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        ended = true;
        if (!mayHaveWritten) {
            return completedFuture(null);
        }
        return bucket.edit(draft -> {
                    draft.end(spec.id(), ending, List.of());
                    return true;
                })
                .thenAccept(edited -> {});
    }
}
