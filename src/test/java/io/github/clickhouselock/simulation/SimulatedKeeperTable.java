package io.github.clickhouselock.simulation;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.keeper.Bucket;
import io.github.clickhouselock.store.keeper.BucketClaim;
import io.github.clickhouselock.store.keeper.BucketPatch;
import io.github.clickhouselock.store.keeper.BucketUpdate;
import io.github.clickhouselock.store.keeper.BucketWrite;
import io.github.clickhouselock.store.keeper.KeeperTable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongPredicate;

/** The buckets as Keeper keeps them, behind a server with a skewed clock and a follower that may lag. */
final class SimulatedKeeperTable implements KeeperTable {
    private final Link link;
    private final Map<Integer, List<Bucket>> buckets;
    private final RemovedRule removed;
    private final Set<String> forced;
    private final long skew;
    private final Map<Integer, Long> lastRead = new HashMap<>();

    /** {@code forced} collects the claims that this client's updates mark as reported. */
    SimulatedKeeperTable(Link link, Map<Integer, List<Bucket>> buckets, RemovedRule removed, Set<String> forced) {
        this.link = link;
        this.buckets = buckets;
        this.removed = removed;
        this.forced = forced;
        skew = link.random.nextLong(450_000);
    }

    @Override
    public CompletableFuture<Optional<Bucket>> read(int bucket) {
        return link.call(() -> {
            List<Bucket> revisions = buckets.get(bucket);
            if (revisions == null) {
                return completedFuture(Optional.empty());
            }
            int revision = Math.max(0, revisions.size() - 1 - (link.happens(5) ? link.random.nextInt(4) : 0));
            lastRead.put(bucket, (long) revision);
            return link.delay()
                    .thenApply(later -> Optional.of(
                            new Bucket(revision, revisions.get(revision).items(), now())));
        });
    }

    private long now() {
        return link.loop.serverTime() + skew;
    }

    @Override
    public CompletableFuture<Void> create(int bucket) {
        return link.call(() -> {
            buckets.putIfAbsent(bucket, new ArrayList<>(List.of(new Bucket(0, List.of(), 0))));
            return completedFuture(null);
        });
    }

    @Override
    public CompletableFuture<Boolean> renew(List<BucketWrite.Renewal> renewals) {
        return write(stamp -> {
            for (BucketWrite.Renewal renewal : renewals) {
                Bucket row = current(renewal.number());
                List<BucketClaim> items = row.items().stream()
                        .map(item -> renewal.holders().stream()
                                .filter(claim -> claim.id().equals(item.id()) && claim.state() == item.state())
                                .reduce((earlier, later) -> later)
                                .filter(claim -> claim.lease() / 1000 >= item.lease() / 1000)
                                .map(claim -> restamped(item, Math.max(stamp, item.stamp()), claim.lease()))
                                .orElse(item))
                        .toList();
                buckets.get(renewal.number()).add(new Bucket(row.revision() + 1, items, stamp));
            }
            return true;
        });
    }

    @Override
    public CompletableFuture<Boolean> heartbeat(List<BucketWrite.Heartbeat> heartbeats) {
        return write(stamp -> {
            for (BucketWrite.Heartbeat heartbeat : heartbeats) {
                Bucket row = current(heartbeat.number());
                List<BucketClaim> items = row.items().stream()
                        .map(item -> refreshed(item, heartbeat.ids(), stamp))
                        .toList();
                buckets.get(heartbeat.number()).set((int) row.revision(), new Bucket(row.revision(), items, stamp));
            }
            return true;
        });
    }

    static BucketClaim refreshed(BucketClaim item, Collection<String> ids, long stamp) {
        return item.state() == BucketClaim.State.WAITING && ids.contains(item.id())
                ? restamped(item, stamp, item.lease())
                : item;
    }

    private static BucketClaim restamped(BucketClaim item, long stamp, long lease) {
        return new BucketClaim(
                item.name(),
                item.id(),
                item.owner(),
                item.state(),
                stamp,
                lease,
                item.since(),
                item.token(),
                item.permits());
    }

    /** The server takes the time, and applies the change later. Now and then a proxy answers in its place. */
    private CompletableFuture<Boolean> write(LongPredicate change) {
        return link.call(() -> {
            if (link.happens(removed == RemovedRule.COMPARE_CLAIMS ? 15 : 3)) {
                return completedFuture(true);
            }
            long stamp = now();
            return link.delay().thenApply(later -> change.test(stamp) && !link.happens(5));
        });
    }

    @Override
    public CompletableFuture<Boolean> update(List<BucketUpdate> updates) {
        updates.stream()
                .flatMap(update -> Bucket.decode(0, "0" + update.encoded(), 0).items().stream())
                .filter(item -> item.state() == BucketClaim.State.REPORTED)
                .forEach(item -> forced.add(item.id()));
        link.jointUpdates += updates.size() > 1 ? 1 : 0;
        return write(stamp -> {
            boolean applies = removed == RemovedRule.COMPARE_AND_SET
                    || (removed == RemovedRule.COMPARE_EVERY_BUCKET
                            ? updates.stream().anyMatch(this::isCurrent)
                            : updates.stream().allMatch(this::isCurrent));
            link.staleUpdates += applies ? 0 : 1;
            for (BucketUpdate update : applies ? updates : List.<BucketUpdate>of()) {
                List<Bucket> revisions = buckets.get(update.number());
                revisions.add(Bucket.decode(revisions.size(), stamp + update.encoded(), stamp));
            }
            return applies;
        });
    }

    @Override
    public CompletableFuture<Boolean> patch(List<BucketPatch> patches) {
        patches.stream()
                .flatMap(patch -> patch.added().stream())
                .filter(added -> added.claim().state() == BucketClaim.State.REPORTED)
                .forEach(added -> forced.add(added.claim().id()));
        link.patches++;
        return write(stamp -> {
            SimulatedPatches server = new SimulatedPatches(removed, stamp);
            boolean applies = patches.stream()
                    .allMatch(patch -> server.accepts(patch, current(patch.number()))
                            && (removed != RemovedRule.PATCH_ANY_REVISION
                                    || lastRead.get(patch.number())
                                            == current(patch.number()).revision()));
            for (BucketPatch patch : applies ? patches : List.<BucketPatch>of()) {
                buckets.get(patch.number()).add(server.apply(patch, current(patch.number())));
            }
            return applies;
        });
    }

    private Bucket current(int number) {
        List<Bucket> revisions = buckets.get(number);
        return revisions.get(revisions.size() - 1);
    }

    private boolean isCurrent(BucketUpdate update) {
        Bucket current = current(update.number());
        return update.base().revision() == current.revision()
                && (!update.believed()
                        || removed == RemovedRule.COMPARE_CLAIMS
                        || current.items().equals(update.base().items()));
    }

    @Override
    public String guard(BucketClaim holder) {
        return "the simulation has no SQL";
    }

    @Override
    public CompletableFuture<Void> check() {
        return completedFuture(null);
    }

    @Override
    public void close() {}
}
