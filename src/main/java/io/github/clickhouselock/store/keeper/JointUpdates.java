package io.github.clickhouselock.store.keeper;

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
import java.util.stream.Stream;

/**
 * Sends the updates that are due together as one statement, which Keeper applies whole or not at all. One stale
 * revision fails them all, so buckets that other clients write to are kept apart from the rest.
 */
final class JointUpdates {
    /** Up to this many contended buckets get a statement each. More suggest a rival with large batches of its own, against which small statements gain nothing. */
    static final int FEW = 4;

    /** After this many tries a statement covers fewer buckets each time, until none can hold up another. */
    private static final int TRIES_UNDIVIDED = 9;

    private static final int BYTES_BESIDE_CLAIMS = 120;

    private final Loop loop;
    private final KeeperTable table;
    private final Throttle throttle;
    private List<Due> due = new ArrayList<>();

    private record Due(BucketWrite update, boolean contended, int tries, CompletableFuture<Boolean> applied) {}

    /** Updates with equal groups may share a statement. */
    private record Group(Class<?> kind, int width, int range) {}

    JointUpdates(Loop loop, KeeperTable table, Throttle throttle) {
        this.loop = loop;
        this.table = table;
        this.throttle = throttle;
    }

    /** Answers as {@link KeeperTable#update} does. */
    CompletableFuture<Boolean> submit(BucketWrite update, boolean contended, int tries) {
        if (due.isEmpty()) {
            loop.execute(this::sendDue);
        }
        CompletableFuture<Boolean> applied = new CompletableFuture<>();
        due.add(new Due(update, contended, tries, applied));
        return applied;
    }

    private void sendDue() {
        List<Due> all = due;
        due = new ArrayList<>();
        boolean fewAreContended = all.stream().filter(Due::contended).count() <= FEW;
        Map<Group, List<Due>> groups = new LinkedHashMap<>();
        Set<Integer> buckets = new HashSet<>();
        for (Due each : all) {
            int number = each.update().number();
            int width = (each.contended() && fewAreContended)
                    ? 1
                    : Math.max(1, Bucket.COUNT >> (2 * Math.max(0, each.tries() - TRIES_UNDIVIDED)));
            if (buckets.add(number)) {
                groups.computeIfAbsent(
                                new Group(each.update().getClass(), width, number / width), group -> new ArrayList<>())
                        .add(each);
            } else {
                // A slow round was overtaken by the next, and a statement changes a row only once.
                each.applied().complete(false);
            }
        }
        groups.values().forEach(this::send);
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
        Stream<BucketWrite> writes = group.stream().map(Due::update);
        return group.get(0).update() instanceof BucketPatch
                ? table.patch(writes.map(BucketPatch.class::cast).toList())
                : table.update(writes.map(BucketUpdate.class::cast).toList());
    }
}
