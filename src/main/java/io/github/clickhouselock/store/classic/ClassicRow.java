package io.github.clickhouselock.store.classic;

import io.github.clickhouselock.store.ClaimInfo;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A row of Meltano's table. It has no room for a lease or an owner, so our {@code lock_id}s carry them:
 * {@code !id|lease in ms|h or c|owner}. The {@code !} sorts before any UUID, so a late Meltano contender loses.
 *
 * @param lockedAt microseconds, but the column keeps whole seconds
 */
record ClassicRow(String name, String lockId, long lockedAt) {
    /** When Meltano deletes any row, whatever its lease. */
    static final long STALE_AFTER = TimeUnit.SECONDS.toMicros(300);

    static final long RESOLUTION = TimeUnit.SECONDS.toMicros(1);

    private static final Pattern OURS = Pattern.compile("!([^|]+)\\|(\\d{1,12})\\|([hc])\\|(.*)", Pattern.DOTALL);

    static String lockId(String id, long leaseNanos, boolean cooling, String owner) {
        return "!" + id + "|" + TimeUnit.NANOSECONDS.toMillis(leaseNanos) + "|" + (cooling ? "c" : "h") + "|" + owner;
    }

    ClaimInfo toInfo(long now) {
        Matcher ours = OURS.matcher(lockId);
        boolean isOurs = ours.matches();
        long lease = isOurs ? TimeUnit.MILLISECONDS.toMicros(Long.parseLong(ours.group(2))) : STALE_AFTER;
        // The column rounds down, so the row may be up to a second younger than it looks.
        long expiresAt = lockedAt + RESOLUTION + lease;
        ClaimInfo.State state;
        if (isOurs && ours.group(3).equals("c")) {
            state = ClaimInfo.State.COOLING;
        } else {
            state = expiresAt > now ? ClaimInfo.State.HELD : ClaimInfo.State.STALE;
        }
        return isOurs
                ? new ClaimInfo(name, ours.group(1), ours.group(4), state, lockedAt, expiresAt, 0)
                : new ClaimInfo(name, lockId, "Meltano", state, lockedAt, expiresAt, 0);
    }

    boolean isLiveAt(long time) {
        return toInfo(time).expiresAt() > time;
    }

    boolean isStaleAt(long time) {
        return toInfo(time).state() == ClaimInfo.State.STALE;
    }
}
