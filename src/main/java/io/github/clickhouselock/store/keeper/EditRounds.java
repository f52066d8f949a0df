package io.github.clickhouselock.store.keeper;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;

/**
 * Tries all of this client's due edits at once, so that their buckets share each read and each update. An edit that
 * meets a conflict joins a later round, and holds up no other.
 */
final class EditRounds {
    static final int MAX_TRIES = 12;

    private static final int QUICK_TRIES = 2;
    private static final long JITTER = TimeUnit.MILLISECONDS.toNanos(4);
    private static final long LONGEST_BACKOFF = TimeUnit.MILLISECONDS.toNanos(600);

    private final Loop loop;
    private final Batcher<Edit<?>, Void> rounds;

    /** Edits of one bucket that were not applied. They are urgent if they grant or end a claim. */
    record Conflict(List<Edit<?>> edits, boolean urgent) {}

    EditRounds(Loop loop) {
        this.loop = loop;
        rounds = new Batcher<>(loop, edit -> "", this::run);
    }

    void submit(Edit<?> edit) {
        rounds.submit(edit);
    }

    private CompletableFuture<Void> run(List<Edit<?>> due) {
        long startedAt = loop.nanoTime();
        List<Conflict> conflicts = new ArrayList<>();
        Map<BucketEditor, List<Edit<?>>> byBucket = new LinkedHashMap<>();
        due.forEach(edit -> byBucket.computeIfAbsent(edit.bucket, bucket -> new ArrayList<>())
                .add(edit));
        Predicate<PatchChoice.Due> patches = PatchChoice.of(byBucket.entrySet().stream()
                .map(each -> each.getKey().due(each.getValue()))
                .toList());
        byBucket.forEach((bucket, edits) -> bucket.patchNext(patches.test(bucket.due(edits))));
        List<CompletableFuture<?>> tries = new ArrayList<>();
        byBucket.forEach((bucket, edits) -> tries.add(Futures.calling(() -> bucket.tryOnce(edits, byBucket.size() == 1))
                .thenAccept(conflict -> conflict.ifPresent(conflicts::add))
                .exceptionally(failure -> {
                    edits.forEach(edit -> edit.done.completeExceptionally(failure));
                    return null;
                })));
        return CompletableFuture.allOf(tries.toArray(CompletableFuture<?>[]::new))
                .thenCompose(all -> retry(conflicts, loop.nanoTime() - startedAt));
    }

    /** Completes when the next round may start. */
    private CompletableFuture<Void> retry(List<Conflict> conflicts, long took) {
        if (conflicts.size() > JointUpdates.FEW) {
            // New edits wait too, or they would go out as small statements, each of which fails a rival's large one.
            return retryAfter(
                    conflicts.stream()
                            .flatMap(conflict -> conflict.edits().stream())
                            .toList(),
                    2 * took);
        }
        // Waiters soon back off by how long a try takes, or a crowd of them would keep the holder's updates from
        // applying.
        for (Conflict conflict : conflicts) {
            retryAfter(
                    conflict.edits(), conflict.urgent() || mostTries(conflict.edits()) <= QUICK_TRIES ? JITTER : took);
        }
        return completedFuture(null);
    }

    private CompletableFuture<Void> retryAfter(List<Edit<?>> edits, long backoff) {
        int tries = mostTries(edits);
        long pause =
                tries == 1 ? 0 : Math.floorMod(loop.nanoTime() * 7919, Math.min(1 + backoff * tries, LONGEST_BACKOFF));
        return loop.after(pause).thenRun(() -> edits.forEach(this::tryAgain));
    }

    private void tryAgain(Edit<?> edit) {
        if (edit.tries++ < MAX_TRIES) {
            submit(edit);
        } else {
            edit.done.completeExceptionally(StoreException.unavailable("Keeper did not confirm " + MAX_TRIES
                    + " updates of a lock bucket in a row; check its health, and how many clients contend"));
        }
    }

    static int mostTries(List<Edit<?>> edits) {
        return edits.stream().mapToInt(edit -> edit.tries).max().orElse(1);
    }
}
