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
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A contender under the {@code keeper} protocol. Only its own update, read back, grants. */
final class KeeperContender implements Contender {
    private final Loop loop;
    private final BucketEditor bucket;
    private final ClaimSpec spec;
    private final String owner;
    private final Pacing pacing;

    private final LeaseMarks marks;

    private long waitingSince;
    private long lookedAt;
    /** No write with the newest mark was sent before this. */
    private long markedAt;

    private boolean mayHaveWritten;
    private boolean ended;

    KeeperContender(Loop loop, BucketEditor bucket, ClaimSpec spec, String owner) {
        this.loop = loop;
        this.bucket = bucket;
        this.spec = spec;
        this.owner = owner;
        waitingSince = spec.waitingSince();
        pacing = new Pacing(spec);
        marks = new LeaseMarks(NANOSECONDS.toMicros(spec.lease()));
    }

    @Override
    public CompletableFuture<RoundResult> advance() {
        lookedAt = loop.nanoTime();
        return acquire(false);
    }

    private CompletableFuture<RoundResult> acquire(boolean isSecondTry) {
        BucketClaim waiter = item(BucketClaim.State.WAITING, NANOSECONDS.toMicros(pacing.waiterLease()));
        long write = marks.peek();
        BucketClaim holder = item(BucketClaim.State.HELD, marks.leaseOf(write));
        return bucket.edit(draft -> {
                    // A redo after the withdrawal must not bring the claim back.
                    BucketDraft.Answer answer =
                            ended ? new BucketDraft.Behind(List.of()) : draft.acquire(holder, waiter, !spec.tryOnce());
                    if (answer instanceof BucketDraft.Taken && marks.peek() == write) {
                        marks.next();
                        markedAt = loop.nanoTime();
                    }
                    mayHaveWritten |= !(answer instanceof BucketDraft.Behind) || !spec.tryOnce();
                    return answer;
                })
                .thenCompose(edited -> {
                    Bucket seen = edited.bucket();
                    if (ended && edited.result() instanceof BucketDraft.InLine) {
                        // Its patch may have landed after the withdrawal.
                        return end(new Ending.Withdrawn()).thenApply(gone -> new RoundResult.Settling(List.of(), 0));
                    }
                    if (edited.result() instanceof BucketDraft.Taken taken) {
                        return completedFuture(granted(taken, seen, write, markedAt));
                    }
                    if (edited.result() instanceof BucketDraft.Behind behind) {
                        return waitBehind(behind, seen);
                    }
                    if (edited.result() instanceof BucketDraft.Full) {
                        throw noRoom();
                    }
                    if (new BucketDraft(seen).acquire(holder, waiter, false) instanceof BucketDraft.Behind behind) {
                        return waitBehind(behind, seen);
                    }
                    if (isSecondTry) {
                        throw KeeperGrantedClaim.notReadBack();
                    }
                    return acquire(true);
                });
    }

    private StoreException noRoom() {
        return StoreException.refused("No room for lock " + Text.quote(spec.name()) + ": protocol=keeper keeps "
                + Bucket.MAX_BYTES + " bytes of holders and waiters in each of " + Bucket.COUNT
                + " buckets. Hold fewer locks at once, shorten their names, or use a second table");
    }

    private CompletableFuture<RoundResult> waitBehind(BucketDraft.Behind behind, Bucket seen) {
        BucketClaim place = seen.items().stream()
                .filter(item -> item.id().equals(spec.id()) && item.state() == BucketClaim.State.WAITING)
                .findFirst()
                .orElse(null);
        waitingSince = place == null ? waitingSince : place.since();
        return keepPlace(place, seen.now()).thenApply(age -> busy(behind.ahead(), seen.now(), age));
    }

    /** Returns how old its heartbeat then is. */
    private CompletableFuture<Long> keepPlace(@Nullable BucketClaim place, long now) {
        long age = (place == null || place.stamp() == 0) ? 0 : TimeUnit.MICROSECONDS.toNanos(now - place.stamp());
        if (place == null || age < pacing.heartbeatInterval()) {
            return completedFuture(age);
        }
        long sentAt = loop.nanoTime();
        return bucket.heartbeat(place).thenApply(applied -> applied ? loop.nanoTime() - sentAt : age);
    }

    private RoundResult granted(BucketDraft.Taken taken, Bucket readBack, long write, long sentAt) {
        // A claim that starts again keeps its id and its first mark, and a lagging read may show the earlier grant.
        BucketClaim mine = readBack.holder(spec.id())
                .filter(found -> marks.shows(write, found) && found.token() >= taken.token())
                .orElseThrow(KeeperGrantedClaim::notReadBack);
        if (loop.nanoTime() - sentAt > spec.lease() / 2) {
            throw StoreException.tooSlow();
        }
        // A patch does not notice a claim that entered and died while it was on its way.
        List<String> inherited = Stream.concat(taken.inherited().stream(), readBack.unseenDead(spec.name()))
                .distinct()
                .toList();
        return new RoundResult.Granted(
                new KeeperGrantedClaim(bucket, mine, inherited, readBack.recentlyDead(spec.name())),
                mine.toInfo(),
                inherited,
                sentAt);
    }

    private RoundResult busy(List<BucketClaim> ahead, long now, long heartbeatAge) {
        Optional<String> disagreement = Sharing.disagreement(spec.name(), spec.permits(), ahead, BucketClaim::permits);
        if (disagreement.isPresent()) {
            return new RoundResult.Refused(disagreement.get());
        }
        List<ClaimInfo> entries =
                ahead.stream().map(item -> item.stampedAt(now).toInfo()).toList();
        long pause = pacing.pause(entries, now, loop.nanoTime(), heartbeatAge);
        // Rounds of patches follow each other at once, so a waiter that pauses after a slow one misses the next.
        long waited = bucket.isRacing() && spec.retryDelay() == 0 ? loop.nanoTime() - lookedAt : 0;
        return new RoundResult.Busy(entries, Math.max(0, pause - waited));
    }

    private BucketClaim item(BucketClaim.State state, long lease) {
        return new BucketClaim(
                spec.name(),
                spec.id(),
                owner,
                state,
                0,
                lease,
                state == BucketClaim.State.WAITING ? waitingSince : 0,
                0,
                spec.permits());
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
