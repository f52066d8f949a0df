package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.Sharing;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The difference that a draft makes, for the server to apply to the row as it then is. It depends on a few claims and
 * not on the revision, so others' work on the row does not fail it, however long it is on its way.
 *
 * @param watched the ids that the draft's decisions rest on
 * @param expected the claims with those ids, in order. Their state, stamp and lease must still be the same
 * @param dropped the ids that it removes or replaces
 * @param growth about how many bytes longer the row gets
 */
public record BucketPatch(
        int number, Set<String> watched, List<BucketClaim> expected, Set<String> dropped, List<Added> added, int growth)
        implements BucketWrite {

    /** A claim goes to the end of the row, or in front of the waiter with the id {@code before}. */
    public record Added(BucketClaim claim, @Nullable String before) {}

    /** Claims that enter a lock, and how many others may then be inside. Those must have the same permits. */
    public record Entry(String name, int permits, int room) {}

    static BucketPatch of(int number, Bucket base, BucketDraft draft) {
        Set<BucketClaim> old = new HashSet<>(base.items());
        List<BucketClaim> items = draft.items();
        Set<BucketClaim> kept = new HashSet<>(items);
        Set<String> watched = new LinkedHashSet<>(draft.consulted());
        Set<String> dropped = new LinkedHashSet<>();
        int growth = 0;
        for (BucketClaim item : base.items()) {
            if (!kept.contains(item)) {
                dropped.add(item.id());
                growth -= item.size();
            }
        }
        watched.addAll(dropped);
        List<Added> added = new ArrayList<>();
        for (int i = 0; i < items.size(); i++) {
            BucketClaim item = items.get(i);
            if (!old.contains(item)) {
                String before = item.state() == BucketClaim.State.WAITING
                        ? nextInLine(item.name(), items.subList(i + 1, items.size()), old)
                        : null;
                added.add(new Added(item, before));
                watched.add(item.id());
                if (before != null) {
                    watched.add(before);
                }
                growth += item.size();
            }
        }
        return new BucketPatch(
                number,
                watched,
                base.items().stream()
                        .filter(item -> watched.contains(item.id()))
                        .toList(),
                dropped,
                added,
                growth);
    }

    private static @Nullable String nextInLine(String name, List<BucketClaim> later, Set<BucketClaim> old) {
        return later.stream()
                .filter(item ->
                        item.state() == BucketClaim.State.WAITING && item.name().equals(name))
                .filter(old::contains)
                .map(BucketClaim::id)
                .findFirst()
                .orElse(null);
    }

    /** What must hold of the stored claims that it does not drop. */
    public List<Entry> entries() {
        Map<String, List<BucketClaim>> inside = added.stream()
                .map(Added::claim)
                .filter(BucketClaim::blocks)
                .collect(Collectors.groupingBy(BucketClaim::name, LinkedHashMap::new, Collectors.toList()));
        return inside.values().stream()
                .filter(claims -> claims.stream().anyMatch(BucketClaim::isEntering))
                .map(claims -> {
                    int permits = claims.get(0).permits();
                    int room = permits == Sharing.SHARED ? Bucket.MAX_BYTES : permits - claims.size();
                    return new Entry(claims.get(0).name(), permits, room);
                })
                .toList();
    }

    // An id is written up to four times, and the name of a lock that is entered twice.
    @Override
    public int bytes() {
        return watched.stream()
                        .mapToInt(id -> 4 * BucketClaim.escape(id).length() + 60)
                        .sum()
                + added.stream().mapToInt(each -> 2 * each.claim().size()).sum();
    }
}
