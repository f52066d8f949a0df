package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.store.keeper.BucketClaim.State;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The decisions of the {@code keeper} protocol: edits to a copy of a bucket, with no I/O. They count only if the server
 * finds the whole bucket unchanged, or for a {@link BucketPatch} all that they rest on. So a stale copy or an old time
 * can do no harm.
 */
final class BucketDraft {

    private static final long DEAD_ITEMS_LAST = TimeUnit.DAYS.toMicros(3);

    private final Bucket base;
    private final List<BucketClaim> items = new ArrayList<>();
    private final boolean forPatch;
    private final Set<String> consulted = new LinkedHashSet<>();
    private final Set<String> stillWaiting = new LinkedHashSet<>();
    private final Set<String> released = new LinkedHashSet<>();
    private int bytes = -1;
    private boolean changed;
    private boolean needsFreshRead;
    private boolean urgent;

    BucketDraft(Bucket base) {
        this(base, false);
    }

    BucketDraft(Bucket base, boolean forPatch) {
        this.base = base;
        this.forPatch = forPatch;
        for (BucketClaim item : base.items()) {
            if (!item.hasLapsedAt(base.now())) {
                items.add(item);
            } else if (item.state() == State.HELD) {
                items.add(item.as(State.DEAD));
            } else if (item.isTrace()
                    ? item.diedRecentlyAt(base.now())
                    : (item.isDead() && !item.hasLapsedAt(base.now() - DEAD_ITEMS_LAST))) {
                items.add(item);
            }
        }
    }

    /** What an acquire came to. */
    sealed interface Answer {}

    /** The claim holds the lock with at least this token, and inherits these dead claims. */
    record Taken(List<String> inherited, long token) implements Answer {}

    /** These claims come first. */
    record Behind(List<BucketClaim> ahead) implements Answer {}

    /** It is in line, and only the read after the patch tells where. */
    record InLine() implements Answer {}

    /** The bucket has no room for the claim. */
    record Full() implements Answer {}

    /** Finding its own id means that an update of unknown outcome was applied; it is stamped again to be sure. */
    Answer acquire(BucketClaim holder, BucketClaim waiter, boolean waits) {
        BucketClaim mine = find(holder.id());
        List<BucketClaim> ahead = new ArrayList<>();
        boolean beforeMine = true;
        for (BucketClaim item : named(holder.name())) {
            if (item.id().equals(holder.id())) {
                beforeMine = false;
            } else if (item.blocks() || (beforeMine && item.state() == State.WAITING)) {
                ahead.add(item);
            }
        }
        boolean admitted = Sharing.admits(holder.permits(), ahead, BucketClaim::permits);
        boolean absent = mine == null || mine.isDead();
        // A patch can land late or twice. So it only lets in a waiter that it has read, and that is gone once used.
        if (forPatch && absent && (admitted || waits)) {
            return join(waiter) ? new InLine() : new Full();
        }
        if (admitted || (mine != null && mine.state() == State.HELD)) {
            urgent = true;
            base.items().stream()
                    .filter(item -> item.name().equals(holder.name()) && item.blocks() && item.hasLapsedAt(base.now()))
                    .forEach(lapsed -> consulted.add(lapsed.id()));
            long token = (base.revision() + 1) * GrantedClaim.TOKEN_ROOM;
            BucketClaim held = new BucketClaim(
                    holder.name(),
                    holder.id(),
                    holder.owner(),
                    State.HELD,
                    0,
                    holder.lease(),
                    0,
                    token,
                    holder.permits());
            return put(held) ? new Taken(unseenDead(holder.name()), token) : new Full();
        }
        if (forPatch && mine != null && mine.state() == State.WAITING) {
            stillWaiting.add(holder.id());
            return new InLine();
        }
        needsFreshRead = true;
        return (waits && absent && !join(waiter)) ? new Full() : new Behind(ahead);
    }

    /** A patch that goes out anyway takes along the heartbeats of the waiters that have looked. */
    void refreshWaiters() {
        items.replaceAll(item -> isRefreshed(item) ? item.restamped(State.WAITING, item.lease()) : item);
    }

    /** Whether its own holder has ended it, which no renewal can make wrong. */
    boolean isReleased(BucketClaim item) {
        return item.state() == State.HELD && released.contains(item.id());
    }

    boolean isRefreshed(BucketClaim item) {
        return item.state() == State.WAITING && stillWaiting.contains(item.id());
    }

    /** At the end of the line, unless it has waited before and knows since when. */
    private boolean join(BucketClaim waiter) {
        if (!put(waiter)) {
            return false;
        }
        named(waiter.name()).stream()
                .filter(item -> waiter.since() != 0 && item.state() == State.WAITING && item.since() > waiter.since())
                .findFirst()
                .ifPresent(later -> {
                    items.remove(waiter);
                    items.add(items.indexOf(later), waiter);
                });
        return true;
    }

    private List<String> unseenDead(String name) {
        return named(name).stream()
                .filter(BucketClaim::isUnseenDead)
                .map(BucketClaim::id)
                .toList();
    }

    /** Its holder has heard of these dead claims. */
    boolean inherit(List<String> deadIds) {
        deadIds.forEach(dead -> advance(dead, State.INHERITED));
        return true;
    }

    /** Renews a holder's claim with another lease. False if the claim is gone. */
    boolean setLease(String id, long lease) {
        BucketClaim mine = find(id);
        return mine != null && mine.state() == State.HELD && put(mine.restamped(State.HELD, lease));
    }

    /** False if the claim is gone, and its guard with it. */
    boolean revokeGuard(String id) {
        BucketClaim mine = find(currentId(id));
        if (mine == null || mine.state() != State.HELD) {
            return false;
        }
        items.set(items.indexOf(mine), mine.withId(Guard.revokedId(id)).restamped(State.HELD, mine.lease()));
        changed = true;
        urgent = true;
        return true;
    }

    // The revoked id comes first, because a late patch can put a waiter under the other.
    String currentId(String id) {
        return find(Guard.revokedId(id)) == null ? id : Guard.revokedId(id);
    }

    void end(String id, Ending ending, List<String> inherited) {
        // Even with nothing to remove, the new revision stops an update of this claim that is still on its way.
        changed = true;
        urgent = true;
        BucketClaim mine = find(id);
        if (mine == null || mine.state() == State.COOLING) {
            return;
        }
        if (mine.state() == State.WAITING) {
            remove(mine);
            return;
        }
        if (mine.state() == State.HELD) {
            released.add(id);
        }
        long cool = TimeUnit.NANOSECONDS.toMicros(mine.isDead() ? 0 : ending.coolNanos());
        if (ending.leavesWorkHalfDone()) {
            put(mine.isDead() ? mine : mine.as(State.DEAD));
            if (cool > 0) {
                put(mine.withId(id + ".cool").restamped(State.COOLING, cool));
            }
        } else if (cool > 0) {
            put(mine.restamped(State.COOLING, cool));
        } else {
            remove(mine);
        }
        if (ending instanceof Ending.Released) {
            inherit(inherited);
        }
    }

    /** Only these ids, so that redoing it after an unknown outcome cannot break the next holder's lock. */
    void force(Set<String> ids) {
        needsFreshRead = true;
        ids.forEach(id -> consulted.addAll(List.of(id, Guard.revokedId(id))));
        for (BucketClaim item : List.copyOf(items)) {
            if ((ids.contains(item.id()) || ids.contains(Guard.firstId(item.id()))) && item.state() == State.HELD) {
                put(item.as(State.REPORTED));
            } else if (ids.contains(item.id()) && item.state() == State.COOLING) {
                remove(item);
            }
        }
    }

    List<BucketClaim> reap(Scope scope) {
        needsFreshRead = true;
        List<BucketClaim> stale = current()
                .filter(item -> item.isDead() && scope.covers(item.name()))
                .toList();
        stale.forEach(item -> advance(item.id(), State.REPORTED));
        return stale;
    }

    /** Holders, waiters, and dead claims that no cleanup has reported. */
    Stream<BucketClaim> current() {
        return items.stream().filter(item -> item.state() != State.REPORTED);
    }

    private void advance(String deadId, State news) {
        BucketClaim dead = find(deadId);
        if (dead != null && dead.state() == State.DEAD) {
            put(dead.as(news));
        } else if (dead != null && dead.isDead() && dead.state() != news) {
            remove(dead);
            if (dead.diedRecentlyAt(base.now())) {
                put(dead.trace());
            }
        }
    }

    private List<BucketClaim> named(String name) {
        return items.stream().filter(item -> item.name().equals(name)).toList();
    }

    private @Nullable BucketClaim find(String id) {
        consulted.add(id);
        return items.stream().filter(item -> item.id().equals(id)).findFirst().orElse(null);
    }

    private boolean put(BucketClaim item) {
        BucketClaim old = find(item.id());
        if (old != null) {
            items.set(items.indexOf(old), item);
        } else if (makeRoom(item.size())) {
            items.add(item);
        } else {
            needsFreshRead = true;
            return false;
        }
        changed = true;
        return true;
    }

    // Live claims matter more than old news.
    private boolean makeRoom(int needed) {
        if (bytes < 0) {
            bytes = items.stream().mapToInt(BucketClaim::size).sum();
        }
        for (BucketClaim item : bytes + needed > Bucket.MAX_BYTES ? List.copyOf(items) : List.<BucketClaim>of()) {
            if (item.isDead() && bytes + needed > Bucket.MAX_BYTES) {
                needsFreshRead = true;
                remove(item);
            }
        }
        if (bytes + needed > Bucket.MAX_BYTES) {
            return false;
        }
        bytes += needed;
        return true;
    }

    private void remove(BucketClaim item) {
        consulted.add(item.id());
        items.remove(item);
        bytes = bytes < 0 ? bytes : bytes - item.size();
        changed = true;
    }

    boolean changed() {
        return changed;
    }

    /** Whether a result rests on what no write tests, such as that a claim is still behind others. */
    boolean needsFreshRead() {
        return needsFreshRead;
    }

    /** The ids that its decisions rest on, whether or not it found them. */
    Set<String> consulted() {
        return consulted;
    }

    /** Whether it grants or ends a claim. */
    boolean isUrgent() {
        return urgent;
    }

    List<BucketClaim> items() {
        return List.copyOf(items);
    }
}
