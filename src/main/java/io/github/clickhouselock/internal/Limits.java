package io.github.clickhouselock.internal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The stated limits on names and times, each refused with its cause and its fix. */
public final class Limits {
    public static final Duration SHORTEST_LEASE = Duration.ofSeconds(1);

    public static final int MOST_PERMITS = 1000;
    public static final int MOST_IN_GROUP = 100;

    private static final int NAME_BYTES = 1024;
    private static final Duration LONGEST_WAIT = Duration.ofDays(3650);

    private Limits() {}

    public static String name(@Nullable String name) {
        return text("A lock's name", name, NAME_BYTES);
    }

    public static String text(String what, @Nullable String text, int maxBytes) {
        if (text == null || text.isEmpty()) {
            throw new IllegalArgumentException(what + " is missing or empty; give it at least one character");
        }
        byte[] bytes = text.getBytes(UTF_8);
        if (bytes.length > maxBytes) {
            throw new IllegalArgumentException(what + " is " + bytes.length + " bytes of UTF-8, over the limit of "
                    + maxBytes + "; shorten or hash it. It starts " + Text.quote(text.substring(0, 40)));
        }
        if (!new String(bytes, UTF_8).equals(text)) {
            throw new IllegalArgumentException(
                    what + " has half of a surrogate pair, which UTF-8 cannot store; do not cut text mid-character");
        }
        return text;
    }

    public static Duration retention(Duration retention) {
        if (retention.toSeconds() < 1 || retention.compareTo(LONGEST_WAIT) > 0) {
            throw new IllegalArgumentException("retention is " + Text.of(retention) + "; use 1s to 3650d");
        }
        return retention;
    }

    /** An {@code option} is a {@link Term} or a name. */
    public static Duration time(Object option, Duration value) {
        if (value.isNegative()) {
            throw new OptionException(option, " is negative (" + Text.of(value) + "); use 0 or more");
        }
        return atMost(option, value, LONGEST_WAIT, "the limit");
    }

    public static Duration positive(Object option, Duration value) {
        if (time(option, value).toMillis() == 0) {
            throw new OptionException(option, " must be at least 1ms; leave it out for its default");
        }
        return value;
    }

    public static Duration atMost(Object option, Duration value, Duration most, String why) {
        if (value.compareTo(most) > 0) {
            throw new OptionException(
                    option, " (" + Text.of(value) + ") is longer than " + why + "; use " + Text.of(most) + " or less");
        }
        return value;
    }
}
