package io.github.clickhouselock;

import io.github.clickhouselock.store.ClaimInfo;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One claim on a lock. Times are by the server's clock.
 *
 * @param name the lock's full name
 * @param id names this hold in {@link LockClient#release} and {@link LockClient#renew}
 * @param owner the client that made the claim
 * @param state where it stands
 * @param since when it began to hold or wait
 * @param expiresAt when it ends unless it is renewed
 * @param token its fencing token; null for a waiter and under {@code classic}
 */
public record LockInfo(
        String name,
        String id,
        String owner,
        State state,
        Instant since,
        Instant expiresAt,
        @Nullable Long token) {

    /** Where a claim stands. */
    public enum State {
        /** It holds the lock, or is just finding out whether it does. */
        HELD,
        /** Its work is over, and {@code holdAtLeast} keeps the lock taken. */
        COOLING,
        /** It waits in line. */
        WAITING,
        /** Its lease ran out, and no cleanup has reported it yet. It blocks nobody. */
        STALE
    }

    static List<LockInfo> of(List<ClaimInfo> entries) {
        return entries.stream()
                .sorted(Comparator.comparing(ClaimInfo::name).thenComparing(ClaimInfo.HOLDERS_FIRST))
                .map(info -> new LockInfo(
                        info.name(),
                        info.id(),
                        info.owner(),
                        State.valueOf(info.state().name()),
                        Instant.EPOCH.plus(info.since(), ChronoUnit.MICROS),
                        Instant.EPOCH.plus(info.expiresAt(), ChronoUnit.MICROS),
                        info.token() == 0 ? null : info.token()))
                .toList();
    }
}
