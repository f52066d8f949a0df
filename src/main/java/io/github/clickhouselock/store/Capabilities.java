package io.github.clickhouselock.store;

import io.github.clickhouselock.internal.OptionException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * What a protocol can do, as it declares itself.
 *
 * @param limitation why it has no sharing, tokens or guard; null if it has them
 * @param spansServers whether clients of different servers exclude each other
 * @param longestLease also the longest {@code holdAtLeast}
 * @param defaultPause the default of {@code settle} and {@code retryDelay}
 */
public record Capabilities(
        String protocol,
        @Nullable String limitation,
        boolean spansServers,
        Duration longestLease,
        Duration defaultPause) {
    /** The longest lease of any protocol. */
    public static final Duration LONGEST_LEASE = Duration.ofHours(24);

    public static Capabilities complete(String protocol, boolean spansServers) {
        return new Capabilities(protocol, null, spansServers, LONGEST_LEASE, Duration.ZERO);
    }

    /** Refuses a feature that needs more than one exclusive holder without a token. */
    public void require(Object feature) {
        if (limitation != null) {
            throw new OptionException(feature, refusal(""));
        }
    }

    public String refusal(String feature) {
        return feature + " cannot work under the " + protocol + " protocol, because " + limitation
                + "; use the queue or keeper protocol";
    }
}
