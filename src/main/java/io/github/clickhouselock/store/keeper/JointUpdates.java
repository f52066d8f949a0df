package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.Batcher;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Throttle;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Sends the writes of one kind that are due together as one statement, which Keeper applies whole or not at all. One
 * conflict fails them all, so buckets that have met one are kept apart from the rest.
 */
final class JointUpdates {
    /** Up to this many contended buckets get a statement each. More suggest a rival with large batches of its own, against which small statements gain nothing. */
    static final int FEW = 4;

    /** After this many tries a statement covers fewer buckets each time, until none can hold up another. */
    private static final int TRIES_UNDIVIDED = 9;

    private static final int BYTES_BESIDE_CLAIMS = 120;

    private final KeeperTable table;
    private final Throttle throttle;
    private final Batcher<Due, Void> batches;

    private record Due(BucketWrite update, boolean contended, int tries, CompletableFuture<Boolean> applied) {}

    /** Updates with equal groups may share a statement. */
    private record Group(Class<?> kind, int width, int range) {}

    JointUpdates(Loop loop, KeeperTable table, Throttle throttle) {
        batches = new Batcher<>(loop, due -> "", this::sendDue);
        this.table = table;
        this.throttle = throttle;
    }

    /** Answers as {@link KeeperTable#update} does. */
    CompletableFuture<Boolean> submit(BucketWrite update, boolean contended, int tries) {
        CompletableFuture<Boolean> applied = new CompletableFuture<>();
        batches.submit(new Due(update, contended, tries, applied));
        return applied;
    }

    private CompletableFuture<Void> sendDue(List<Due> all) {
        boolean fewAreContended = all.stream().filter(Due::contended).count() <= FEW;
        Map<Group, List<Due>> groups = new LinkedHashMap<>();
        Set<Integer> buckets = new HashSet<>();
        for (Due each : all) {
            int number = each.update().number();
            boolean restamps =
                    each.update() instanceof BucketWrite.Renewal || each.update() instanceof BucketWrite.Heartbeat;
            int width = (each.contended() && (fewAreContended || restamps))
                    ? 1
                    : Math.max(1, Bucket.COUNT >> (2 * Math.max(0, each.tries() - TRIES_UNDIVIDED)));
            if (buckets.add(number)) {
                groups.computeIfAbsent(
                                new Group(each.update().getClass(), width, number / width), group -> new ArrayList<>())
                        .add(each);
            } else if (each.update() instanceof BucketUpdate) {
                // A slow round was overtaken by the next, and a statement changes a row only once.
                each.applied().complete(false);
            } else {
                batches.submit(each);
            }
        }
        groups.values().forEach(this::send);
        return CompletableFuture.allOf(groups.values().stream()
                        .flatMap(List::stream)
                        .map(Due::applied)
                        .toArray(CompletableFuture<?>[]::new))
                .exceptionally(toldToEach -> null);
    }

    private void send(List<Due> group) {
        int bytes = group.stream()
                .mapToInt(each -> each.update().bytes() + BYTES_BESIDE_CLAIMS)
                .sum();
        if (bytes > Bucket.MAX_BYTES && group.size() > 1) {
            send(group.subList(0, group.size() / 2));
            send(group.subList(group.size() / 2, group.size()));
            return;
        }
        throttle.run(() -> Futures.calling(() -> write(group)))
                .whenComplete((applied, failure) -> group.forEach(each -> {
                    if (failure == null) {
                        each.applied().complete(applied);
                    } else {
                        each.applied().completeExceptionally(failure);
                    }
                }));
    }

    private CompletableFuture<Boolean> write(List<Due> group) {
        BucketWrite first = group.get(0).update();
        if (first instanceof BucketUpdate) {
            return table.update(as(BucketUpdate.class, group));
        }
        if (first instanceof BucketPatch) {
            return table.patch(as(BucketPatch.class, group));
        }
        return first instanceof BucketWrite.Renewal
                ? table.renew(as(BucketWrite.Renewal.class, group))
                : table.heartbeat(as(BucketWrite.Heartbeat.class, group));
    }

    private static <W extends BucketWrite> List<W> as(Class<W> kind, List<Due> group) {
        return group.stream().map(each -> kind.cast(each.update())).toList();
    }
}
