package io.github.clickhouselock.store;

import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.TimeUnit;

/** How often a waiter looks at a busy lock, and how long its place in line lasts without a heartbeat. */
public final class Pacing {
    private static final long SHORTEST = TimeUnit.MILLISECONDS.toNanos(2);
    private static final long LONGEST = TimeUnit.MILLISECONDS.toNanos(400);
    private static final long PER_PLACE = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long LATEST_AFTER_EXPIRY = TimeUnit.SECONDS.toNanos(1);
    private static final long WAITER_LEASE = TimeUnit.SECONDS.toNanos(5);

    private final ClaimSpec spec;
    private int lastAhead = -1;
    private long movedAt;
    private long turn;

    public Pacing(ClaimSpec spec) {
        this.spec = spec;
    }

    /** Short, so that a dead waiter costs seconds, yet long enough to span the user's own pauses. */
    public long waiterLease() {
        return Math.min(spec.lease(), Math.max(WAITER_LEASE, 3 * spec.retryDelay()));
    }

    public long heartbeatInterval() {
        return waiterLease() / 3;
    }

    /** The pause between reads of a claim that has been undecided for {@code age}. */
    public static long settling(long age) {
        return Math.max(SHORTEST, Math.min(age / 16, LONGEST));
    }

    /**
     * Looks less often further back, and the longer the line has stood still, but always when its turn may have come
     * by expiry.
     *
     * @param heartbeatAge how long ago its place in line was last written
     */
    public long pause(List<ClaimInfo> ahead, long serverNow, long now, long heartbeatAge) {
        if (spec.retryDelay() > 0) {
            return Math.min(spec.retryDelay(), waiterLease() / 2);
        }
        if (ahead.size() != lastAhead) {
            if (lastAhead < 0) {
                turn = Math.max(PER_PLACE, arrivalGap(ahead, serverNow));
            } else if (ahead.size() < lastAhead) {
                turn = (turn + (now - movedAt) / (lastAhead - ahead.size())) / 2;
            }
            lastAhead = ahead.size();
            movedAt = now;
        }
        long usual = Math.min(
                Math.max((now - movedAt) / 8, (ahead.size() - 1) * turn / 2), Math.min(LONGEST, heartbeatInterval()));
        LongSummaryStatistics waiters = expiries(ahead, true);
        LongSummaryStatistics holders = expiries(ahead, false);
        long turnsAhead = spec.permits() == Sharing.SHARED ? 0 : waiters.getCount() / spec.permits();
        long pause = Math.max(usual, restingPause(turnsAhead, now - movedAt, heartbeatAge));
        // Further back, the waiters in front take over from a dead holder, unless they are gone too.
        long untilExpiry = turnsAhead > 1
                ? Math.min(until(waiters.getMax(), serverNow), until(holders.getMin(), serverNow) + LATEST_AFTER_EXPIRY)
                : until(Math.min(waiters.getMin(), holders.getMin()), serverNow);
        return Math.max(SHORTEST, Math.min(pause, untilExpiry));
    }

    private static LongSummaryStatistics expiries(List<ClaimInfo> claims, boolean waiting) {
        return claims.stream()
                .filter(info -> (info.state() == ClaimInfo.State.WAITING) == waiting)
                .mapToLong(ClaimInfo::expiresAt)
                .summaryStatistics();
    }

    // A claim that is past its expiry and still in the way is waiting out the allowance for clock skew.
    private static long until(long expiry, long serverNow) {
        return expiry > serverNow
                ? Math.min(TimeUnit.MICROSECONDS.toNanos(expiry - serverNow), WAITER_LEASE)
                : PER_PLACE;
    }

    /** In a line that stands still it doubles with each place, until each look is also a heartbeat. */
    private long restingPause(long turnsAhead, long stillFor, long heartbeatAge) {
        if (turnsAhead == 0) {
            return 0;
        }
        long byPlace = LONGEST << Math.min(turnsAhead, 3);
        return Math.min(Math.min(byPlace, stillFor / 4), waiterLease() * 3 / 5 - heartbeatAge);
    }

    /** Whether this is longer than any pause of a waiter that is not resting. */
    public static boolean isRest(long pause) {
        return pause > LONGEST;
    }

    /** A first guess at one holder's turn: a line that lasts is served about as fast as it is joined. */
    private static long arrivalGap(List<ClaimInfo> ahead, long serverNow) {
        LongSummaryStatistics joined = ahead.stream()
                .filter(info -> info.state() == ClaimInfo.State.WAITING)
                .mapToLong(ClaimInfo::since)
                .summaryStatistics();
        return joined.getCount() == 0
                ? 0
                : TimeUnit.MICROSECONDS.toNanos(serverNow - joined.getMin()) / joined.getCount();
    }
}
