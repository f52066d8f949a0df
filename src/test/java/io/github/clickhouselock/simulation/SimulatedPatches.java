package io.github.clickhouselock.simulation;

import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.keeper.Bucket;
import io.github.clickhouselock.store.keeper.BucketClaim;
import io.github.clickhouselock.store.keeper.BucketPatch;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** What the server does with a patch at the time {@code now}. */
record SimulatedPatches(RemovedRule removed, long now) {
    boolean accepts(BucketPatch patch, Bucket row) {
        List<BucketClaim> watched = row.items().stream()
                .filter(item -> patch.watched().contains(item.id()))
                .toList();
        boolean unchanged = compared(watched).equals(compared(patch.expected()))
                && patch.released().stream()
                        .allMatch(ended -> row.items().stream()
                                .anyMatch(item -> item.id().equals(ended.id())
                                        && item.state() == BucketClaim.State.HELD
                                        && item.token() == ended.token()));
        return (removed == RemovedRule.WATCH_CLAIMS || unchanged)
                && patch.entries().stream().allMatch(entry -> hasRoom(entry, patch, row));
    }

    private static List<?> compared(List<BucketClaim> items) {
        return items.stream()
                .map(item -> List.of(item.id(), item.state(), item.stamp(), item.lease()))
                .toList();
    }

    private static boolean hasRoom(BucketPatch.Entry entry, BucketPatch patch, Bucket row) {
        List<BucketClaim> inside = row.items().stream()
                .filter(item ->
                        item.name().equals(entry.name()) && !patch.dropped().contains(item.id()))
                .filter(item -> item.state() == BucketClaim.State.HELD || item.state() == BucketClaim.State.COOLING)
                .toList();
        return inside.size() <= entry.room() && inside.stream().allMatch(item -> item.permits() == entry.permits());
    }

    Bucket apply(BucketPatch patch, Bucket row) {
        long revision = row.revision() + 1;
        List<BucketClaim> items = new ArrayList<>();
        for (BucketClaim item : row.items()) {
            if (!patch.dropped().contains(item.id())) {
                items.addAll(addedBefore(item.id(), patch, revision));
                items.add(SimulatedKeeperTable.refreshed(item, patch.refreshed(), now));
            }
        }
        items.addAll(addedBefore(null, patch, revision));
        return new Bucket(revision, items, now);
    }

    private List<BucketClaim> addedBefore(String id, BucketPatch patch, long revision) {
        return patch.added().stream()
                .filter(added -> Objects.equals(added.before(), id))
                .map(BucketPatch.Added::claim)
                .map(claim -> new BucketClaim(
                        claim.name(),
                        claim.id(),
                        claim.owner(),
                        claim.state(),
                        claim.stamp() == 0 ? now : claim.stamp(),
                        claim.lease(),
                        claim.since() == 0 ? now : claim.since(),
                        claim.isEntering() ? revision * GrantedClaim.TOKEN_ROOM : claim.token(),
                        claim.permits()))
                .toList();
    }
}
