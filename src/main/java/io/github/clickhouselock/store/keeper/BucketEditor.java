package io.github.clickhouselock.store.keeper;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.Throttle;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Applies this client's edits to one bucket. Edits that are due together share a compare-and-set, which starts from
 * the last known revision and is redone from a fresh read when that was stale. Where {@link PatchChoice} says so,
 * they share a patch instead.
 */
final class BucketEditor {

    private static final Duration LONGEST_TURN = Duration.ofMillis(150);

    private static final long LONGEST_BEAT = TimeUnit.MILLISECONDS.toNanos(250);

    private static final int JOINT_RENEWALS = 2;

    private final Rivalry rivalry;

    /** Edits and renewals take turns, because a renewal fails an update that is under way, and all that share it. */
    private final Throttle turns;

    private final Loop loop;
    private final KeeperTable table;
    private final Lanes lanes;
    private final Throttle throttle;
    private final int number;
    private final EditRounds rounds;
    private final Batcher<BucketClaim, Bucket> renewals;
    private final Batcher<String, Boolean> heartbeats;
    /** The newest that a read has returned. */
    private @Nullable Bucket known;
    /** What a later update wrote, if its acknowledgement is to be believed. */
    private @Nullable Bucket believed;

    private boolean shared;
    /** As chosen for its latest round. */
    private boolean patches;

    /** What all of a client's buckets share. Renewals and heartbeats wait behind nothing but their own kind. */
    record Lanes(JointUpdates edits, JointUpdates renewals, JointUpdates heartbeats) {}

    BucketEditor(Loop loop, KeeperTable table, EditRounds rounds, Lanes lanes, Throttle throttle, int number) {
        this.loop = loop;
        rivalry = new Rivalry(loop.nanoTime());
        this.lanes = lanes;
        this.throttle = throttle;

        this.table = table;
        this.number = number;
        this.rounds = rounds;
        turns = new Throttle(loop, 1, LONGEST_TURN);
        renewals = new Batcher<>(loop, BucketClaim::id, holders -> inTurn(() -> renewAll(holders, 1)));
        heartbeats = new Batcher<>(loop, id -> id, this::heartbeatAll);
    }

    // A renewal fails no patch but its own claim's.
    private <T> CompletableFuture<T> inTurn(Supplier<CompletableFuture<T>> write) {
        return patches ? write.get() : turns.run(write);
    }

    // Heartbeats leave the revision alone, so an old copy of a waiter would undo them.
    private @Nullable Bucket rememberedBase() {
        Bucket newest = believed != null ? believed : known;
        return (shared
                        || newest == null
                        || newest.items().stream().anyMatch(item -> item.state() == BucketClaim.State.WAITING))
                ? null
                : newest;
    }

    /** Extends a holder's claim with no expected revision, so that no crowd of rivals can starve it. Returns the read-back. */
    CompletableFuture<Bucket> renew(BucketClaim holder) {
        if (!patches) {
            return renewals.submit(holder);
        }
        // Each statement can fail a patch that another server is applying, so on a busy row they go out on a beat.
        long beat = Math.min(TimeUnit.MILLISECONDS.toNanos(1 + holder.lease() / 1000 / 8), LONGEST_BEAT);
        return loop.after(beat - Math.floorMod(loop.nanoTime(), beat)).thenCompose(due -> renewals.submit(holder));
    }

    private CompletableFuture<Bucket> renewAll(List<BucketClaim> holders, int tries) {
        rivalry.noteSent();
        return lanes.renewals()
                .submit(new BucketWrite.Renewal(number, holders), tries > JOINT_RENEWALS, tries)
                .thenCompose(applied ->
                        applied || tries == EditRounds.MAX_TRIES ? readBack(0) : renewAll(holders, tries + 1));
    }

    /** Keeps a waiter's place without making anyone's update fail. An update from an older copy can undo it, so a waiter that lapses takes its old place again. */
    CompletableFuture<Boolean> heartbeat(BucketClaim waiter) {
        return heartbeats.submit(waiter.id());
    }

    private CompletableFuture<Boolean> heartbeatAll(List<String> ids) {
        BucketWrite write = new BucketWrite.Heartbeat(number, ids);
        return lanes.heartbeats()
                .submit(write, false, 1)
                .thenCompose(applied ->
                        applied ? completedFuture(true) : lanes.heartbeats().submit(write, true, 2));
    }

    /** An edit's result, and the bucket after it. Anything that it stamped has been read back. */
    record Edited<T>(T result, Bucket bucket) {}

    /** The edit may be run several times, also after its own effect was applied. */
    <T> CompletableFuture<Edited<T>> edit(Function<BucketDraft, T> change) {
        Edit<T> edit = new Edit<>(this, change);
        rounds.submit(edit);
        return edit.done;
    }

    String guard(BucketClaim holder) {
        return table.guard(holder);
    }

    /** Completes the edits, unless they meet a conflict. They are {@code alone} if their round has no other bucket. */
    CompletableFuture<Optional<EditRounds.Conflict>> tryOnce(List<Edit<?>> edits, boolean alone) {
        return inTurn(() -> {
            int tries = EditRounds.mostTries(edits);
            // If only some of a round's patches read first, they would be two statements, one after the other.
            boolean readsFirst = tries > 1 || (patches && !alone);
            return commit(edits, readsFirst ? null : patches ? known : rememberedBase(), patches);
        });
    }

    private CompletableFuture<Optional<EditRounds.Conflict>> commit(
            List<Edit<?>> edits, @Nullable Bucket remembered, boolean patches) {
        boolean unread = remembered != null && remembered.equals(believed);
        CompletableFuture<Bucket> base = remembered != null ? completedFuture(remembered) : readOrCreate();
        return base.thenCompose(bucket -> {
            BucketDraft draft = new BucketDraft(bucket, patches);
            edits.forEach(edit -> edit.applyTo(draft));
            // A write tests the remembered claims, but not their time; and without one, nothing tests them.
            if (remembered != null && (draft.needsFreshRead() || !draft.changed())) {
                return commit(edits, null, patches);
            }
            if (!draft.changed()) {
                return completedFuture(committed(edits, bucket));
            }
            draft.refreshWaiters();
            rivalry.noteSent();
            List<BucketClaim> items = draft.items();
            BucketPatch patch = patches ? BucketPatch.of(number, bucket, draft) : null;
            BucketWrite write = patch != null && patch.bytes() <= Bucket.MAX_BYTES
                    ? patch
                    : BucketUpdate.of(number, bucket, unread, items);
            long sentAt = loop.nanoTime();
            return lanes.edits()
                    .submit(write, shared && write instanceof BucketUpdate, EditRounds.mostTries(edits))
                    .thenCompose(applied -> {
                        rivalry.noteWriteTook(loop.nanoTime() - sentAt);
                        if (applied) {
                            return confirm(write, new Bucket(bucket.revision() + 1, items, bucket.now()))
                                    .thenApply(written -> committed(edits, written));
                        }
                        return completedFuture(Optional.of(new EditRounds.Conflict(edits, draft.isUrgent())));
                    });
        });
    }

    private static Optional<EditRounds.Conflict> committed(List<Edit<?>> edits, Bucket bucket) {
        edits.forEach(edit -> edit.committedAs(bucket));
        return Optional.empty();
    }

    // The read returns the server's stamp, and shows that the row exists: an update of a missing row succeeds too.
    private CompletableFuture<Bucket> confirm(BucketWrite write, Bucket written) {
        if (!BucketClaim.anyUnstamped(written.items())) {
            if (write instanceof BucketPatch) {
                // Nobody knows what the row is now, so the next compare-and-set must read it first.
                believed = null;
                shared = true;
            } else if (known == null || written.revision() > known.revision()) {
                believed = written;
            }
            return completedFuture(written);
        }
        return readBack(written.revision());
    }

    private CompletableFuture<Bucket> readBack(long revision) {
        long atLeast = Math.max(revision, known == null ? 0 : known.revision());
        return table.read(number).thenApply(found -> {
            Bucket bucket = requireAtLeast(found, atLeast);
            remember(bucket);
            return bucket;
        });
    }

    private CompletableFuture<Bucket> readOrCreate() {
        Bucket before = known;
        long expected = believed != null ? believed.revision() : before == null ? Long.MAX_VALUE : before.revision();
        return table.read(number)
                .thenCompose(found -> found.isPresent() || before != null
                        ? completedFuture(found)
                        : throttle.run(() -> table.create(number)).thenCompose(created -> table.read(number)))
                .thenApply(found -> {
                    if (found.isEmpty() && before == null) {
                        throw StoreException.unavailable("Keeper did not confirm a new lock bucket");
                    }
                    Bucket bucket = requireAtLeast(found, before == null ? 0 : before.revision());
                    // While other clients write here too, reading first is cheaper than a failed update.
                    shared = bucket.revision() > expected;
                    remember(bucket);
                    return bucket;
                });
    }

    private static Bucket requireAtLeast(Optional<Bucket> found, long revision) {
        Bucket bucket = found.orElseThrow(() -> StoreException.refused("A row of the lock table is gone, and its locks"
                + " with it. Never delete from this table; if that was done on purpose, restart every client"));
        if (bucket.revision() < revision) {
            throw StoreException.unavailable(
                    "ClickHouse acknowledged an update that the next read did not return. If this lasts, look for a proxy that answers in its place, and"
                            + " check that all servers share one Keeper and one keeper_map_path_prefix");
        }
        return bucket;
    }

    PatchChoice.Due due(List<Edit<?>> edits) {
        int tries = EditRounds.mostTries(edits);
        if (tries > PatchChoice.COMPARED_TRIES) {
            rivalry.noteBeaten(loop.nanoTime());
        }
        return new PatchChoice.Due(
                edits.size(), tries, rivalry.wasJustBeaten(loop.nanoTime()), rivalry.rivalWritesPerOwn());
    }

    boolean isRacing() {
        return patches;
    }

    void patchNext(boolean chosen) {
        patches = chosen;
    }

    private void remember(Bucket bucket) {
        rivalry.noteRead(known == null ? 0 : bucket.revision() - known.revision(), loop.nanoTime());
        believed = null;
        if (known == null || bucket.revision() >= known.revision()) {
            known = bucket;
        }
    }
}
