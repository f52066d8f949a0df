package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.Sharing;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The difference that a draft makes, for the server to apply to the row as it then is. It depends on a few claims and
 * not on the revision, so others' work on the row does not fail it, however long it is on its way.
 *
 * @param watched the ids that the draft's decisions rest on
 * @param expected the claims with those ids, in order. Their state, stamp and lease must still be the same
 * @param released claims that their holders end. They must still be held with the same token, and are not watched
 * @param dropped the ids that it removes or replaces
 * @param refreshed the ids of waiters that get the server's time
 * @param growth about how many bytes longer the row gets
 */
public record BucketPatch(
        int number,
        Set<String> watched,
        List<BucketClaim> expected,
        List<BucketClaim> released,
        Set<String> dropped,
        List<Added> added,
        Set<String> refreshed,
        int growth)
        implements BucketWrite {
    /** Every reader sees for itself that a claim has lapsed, and patches that all tidied it at once would fail each other. */
    private static final long TIDIED_AFTER = TimeUnit.MINUTES.toMicros(1);

    /** A claim goes to the end of the row, or in front of the waiter with the id {@code before}. */
    public record Added(BucketClaim claim, @Nullable String before) {}

    /** Claims that enter a lock, and how many others may then be inside. Those must have the same permits. */
    public record Entry(String name, int permits, int room) {}

    static BucketPatch of(int number, Bucket base, BucketDraft draft) {
        Set<String> watched = new LinkedHashSet<>(draft.consulted());
        Set<String> refreshed = new LinkedHashSet<>();
        List<BucketClaim> items = draft.items();
        items.stream().filter(draft::isRefreshed).forEach(item -> refreshed.add(item.id()));
        watched.removeAll(refreshed);
        Set<BucketClaim> drafted = new HashSet<>(items);
        Set<String> kept = new HashSet<>();
        Set<String> dropped = new LinkedHashSet<>();
        int growth = 0;
        for (BucketClaim item : base.items()) {
            boolean matters = watched.contains(item.id()) || item.hasLapsedAt(base.now() - TIDIED_AFTER);
            if (matters && !drafted.contains(item) && !refreshed.contains(item.id())) {
                dropped.add(item.id());
                growth -= item.size();
            } else {
                kept.add(item.id());
            }
        }
        watched.addAll(dropped);
        List<Added> added = new ArrayList<>();
        for (int i = 0; i < items.size(); i++) {
            BucketClaim item = items.get(i);
            if (!kept.contains(item.id())) {
                String before = item.state() == BucketClaim.State.WAITING
                        ? nextInLine(item.name(), items.subList(i + 1, items.size()), kept)
                        : null;
                added.add(new Added(item, before));
                watched.add(item.id());
                if (before != null) {
                    watched.add(before);
                }
                growth += item.size();
            }
        }
        List<BucketClaim> released =
                base.items().stream().filter(draft::isReleased).toList();
        released.forEach(item -> watched.remove(item.id()));
        return new BucketPatch(
                number,
                watched,
                base.items().stream()
                        .filter(item -> watched.contains(item.id()))
                        .toList(),
                released,
                dropped,
                added,
                refreshed,
                growth);
    }

    private static @Nullable String nextInLine(String name, List<BucketClaim> later, Set<String> kept) {
        return later.stream()
                .filter(item ->
                        item.state() == BucketClaim.State.WAITING && item.name().equals(name))
                .map(BucketClaim::id)
                .filter(kept::contains)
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

    // An id is written up to three times beside its claim, and the name of a lock that is entered twice.
    @Override
    public int bytes() {
        return watched.stream()
                        .mapToInt(id -> 3 * KeeperSql.anyOf(List.of(id)).length())
                        .sum()
                + expected.stream().mapToInt(BucketClaim::size).sum()
                + released.stream().mapToInt(item -> 2 * item.size()).sum()
                + refreshed.stream().mapToInt(id -> 3 * id.length()).sum()
                + added.stream().mapToInt(each -> each.claim().size()).sum()
                + entries().stream()
                        .mapToInt(entry ->
                                2 * KeeperSql.anyOf(List.of(entry.name())).length() + 20)
                        .sum();
    }
}
