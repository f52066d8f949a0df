package io.github.clickhouselock.store;

import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.concurrent.TimeUnit;

/** How often a waiter looks at a busy lock, and how long its place in line lasts without a heartbeat. */
public final class Pacing {
    private static final long SHORTEST = TimeUnit.MILLISECONDS.toNanos(2);
    private static final long LONGEST = TimeUnit.MILLISECONDS.toNanos(400);
    private static final long PER_PLACE = TimeUnit.MILLISECONDS.toNanos(20);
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
        LongSummaryStatistics waitersExpire = ahead.stream()
                .filter(info -> info.state() == ClaimInfo.State.WAITING)
                .mapToLong(ClaimInfo::expiresAt)
                .summaryStatistics();
        long usual = Math.min(
                Math.max((now - movedAt) / 8, (ahead.size() - 1) * turn / 2), Math.min(LONGEST, heartbeatInterval()));
        long pause = Math.max(usual, restingPause(waitersExpire.getCount(), now - movedAt, heartbeatAge));
        long expiry = waitersExpire.getCount() > 1
                ? waitersExpire.getMax()
                : ahead.stream().mapToLong(ClaimInfo::expiresAt).min().orElse(serverNow);
        // A claim that is past its expiry and still in the way is waiting out the allowance for clock skew.
        long untilExpiry = expiry > serverNow ? TimeUnit.MICROSECONDS.toNanos(expiry - serverNow) : PER_PLACE;
        return Math.max(SHORTEST, Math.min(pause, untilExpiry));
    }

    /** In a line that stands still it doubles with each place, until each look is also a heartbeat. */
    private long restingPause(long waitersAhead, long stillFor, long heartbeatAge) {
        if (waitersAhead == 0) {
            return 0;
        }
        long byPlace = LONGEST << Math.min(waitersAhead, 3);
        return Math.min(Math.min(byPlace, stillFor / 4), waiterLease() * 3 / 5 - heartbeatAge);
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
