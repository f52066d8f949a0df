package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.Sharing;
import java.util.List;
import java.util.Optional;

/** The decisions of the {@code queue} protocol, as pure functions of what a read returned. */
final class QueueRules {

    private QueueRules() {}

    /** What a contender does after reading its own claim back. */
    sealed interface Decision {}

    /** It holds the lock, and inherits these abandoned claims. */
    record Enter(long token, List<Row> abandoned) implements Decision {
        /** Tombstones to write first, so that a renewal still on its way cannot revive an expired claim or its guard. */
        List<Row> fences() {
            return abandoned.stream()
                    .filter(Row::isClaim)
                    .map(row -> row.endedAs(Row.State.ABANDONED, Row.State.ABANDONED.versionIn(row.seq())))
                    .toList();
        }
    }

    /** The way is clear, but this claim is too early or its token too low. */
    record ClaimAfresh() implements Decision {}

    /** Only younger claims are in the way: they will step back, or have entered and will release. */
    record Settle(List<Row> rivals) implements Decision {}

    /** It is not this contender's turn. */
    record StepBack(List<Row> ahead) implements Decision {}

    /**
     * Of two claims, the one whose read began later sees the other, because each read begins after its own claim was
     * acknowledged. Expiry is judged by the claim's own time, which surely lies before the read.
     */
    static Decision verify(Row mine, Snapshot seen) {
        long claimedAt = mine.lockedAt();
        if (admits(mine, inTheWay(mine, seen, claimedAt))) {
            long token = Math.max(mine.entryToken(), highestToken(mine, seen, claimedAt) + 1);
            // Beside fast company a slow sharer would never be the highest, so it may use room under its ceiling.
            long room = Math.max(claimedAt + mine.lease() / 4, mine.entryToken() + GrantedClaim.TOKEN_ROOM);
            boolean recorded = token == mine.entryToken() || (mine.permits() != Sharing.EXCLUSIVE && token < room);
            return recorded ? new Enter(token, abandoned(mine, seen)) : new ClaimAfresh();
        }
        List<Row> rivals = inTheWay(mine, seen, seen.now());
        if (admits(mine, rivals)) {
            return new ClaimAfresh();
        }
        List<Row> ahead = rivals.stream().filter(row -> isAhead(row, mine)).toList();
        return admits(mine, ahead) ? new Settle(rivals) : new StepBack(ahead);
    }

    static boolean admits(Row mine, List<Row> others) {
        return Sharing.admits(mine.permits(), others, Row::permits);
    }

    /** Only those ahead count, so that a newcomer's mistake does not fail a client that came first. */
    static Optional<String> disagreement(Row mine, List<Row> inTheWay) {
        return Sharing.disagreement(
                mine.name(),
                mine.permits(),
                inTheWay.stream().filter(row -> isAhead(row, mine)).toList(),
                Row::permits);
    }

    /**
     * Every live claim, and every live waiter with an older ticket. A claim that is behind this very one is left out: its client has seen this claim, so its own verify will too.
     */
    static List<Row> inTheWay(Row mine, Snapshot seen, long time) {
        return seen.rivalsOf(mine)
                .filter(row -> row.blocksAt(time) || (row.waitsAt(time) && isAhead(row, mine)))
                .filter(row -> !row.behind().equals(mine.claimKey()))
                .toList();
    }

    static boolean hasOtherContenders(Row mine, Snapshot seen) {
        return seen.rivalsOf(mine).anyMatch(row -> row.waitsAt(seen.now()) || row.blocksAt(seen.now()));
    }

    static long highestToken(Row mine, Snapshot seen, long time) {
        return seen.rivalsOf(mine)
                .mapToLong(row -> row.blocksAt(time) ? row.token() : row.tokenCeiling())
                .max()
                .orElse(0);
    }

    private static boolean isAhead(Row row, Row mine) {
        if (row.state() == Row.State.HELD || row.state() == Row.State.COOLING) {
            return true;
        }
        return row.place() != mine.place()
                ? row.place() < mine.place()
                : row.slot().compareTo(mine.slot()) < 0;
    }

    /** The claims that may have succeeded this hold, or may be about to step back. */
    static List<Row> undecided(Row hold, Snapshot seen) {
        return seen.rivalsOf(hold).filter(row -> row.blocksAt(seen.now())).toList();
    }

    private static boolean isDead(Row row, long time) {
        return row.isStaleAt(time) || row.state() == Row.State.REAPED || row.state() == Row.State.FORCED;
    }

    /** Also those that an earlier holder has seen. */
    static List<String> recentlyDead(Row mine, Snapshot seen) {
        return seen.rivalsOf(mine)
                .filter(row ->
                        isDead(row, mine.lockedAt()) && row.expiresAt() > mine.lockedAt() - GrantedClaim.RECENTLY)
                .map(Row::id)
                .toList();
    }

    private static List<Row> abandoned(Row mine, Snapshot seen) {
        return seen.rivalsOf(mine)
                .filter(row -> isDead(row, mine.lockedAt()))
                .filter(row -> {
                    Row marker = seen.slots().get(row.seenSlot());
                    return marker == null || marker.seq() < row.seq();
                })
                .toList();
    }
}
