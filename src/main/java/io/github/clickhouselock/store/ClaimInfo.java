package io.github.clickhouselock.store;

import io.github.clickhouselock.internal.Text;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;

/**
 * A claim as the table shows it. Times are the server's, in microseconds since the epoch.
 *
 * @param token zero when there is none
 */
public record ClaimInfo(String name, String id, String owner, State state, long since, long expiresAt, long token) {
    public static final Comparator<ClaimInfo> HOLDERS_FIRST =
            Comparator.comparing(ClaimInfo::state).thenComparingLong(ClaimInfo::since);

    /** One line that says who is in a contender's way. */
    public static String describe(List<ClaimInfo> ahead) {
        return ahead.stream()
                .min(HOLDERS_FIRST)
                .map(first -> (first.state() == State.WAITING ? "awaited by " : "held by ")
                        + Text.oneLine(first.owner()) + " since " + Instant.ofEpochMilli(first.since() / 1000)
                        + (ahead.size() > 1 ? ", with others ahead too" : ""))
                .orElse("its claim had not settled yet");
    }

    /** Where a claim stands. */
    public enum State {
        HELD,
        COOLING,
        WAITING,
        STALE
    }
}
