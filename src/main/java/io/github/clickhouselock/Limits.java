package io.github.clickhouselock;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** The stated limits on names and times, each refused with its cause and its fix. */
final class Limits {
    static final Duration SHORTEST_LEASE = Duration.ofSeconds(1);

    static final int MOST_PERMITS = 1000;
    static final int MOST_IN_GROUP = 100;

    private static final int NAME_BYTES = 1024;
    private static final Duration LONGEST_WAIT = Duration.ofDays(3650);

    private Limits() {}

    static String name(@Nullable String name) {
        return text("A lock's name", name, NAME_BYTES);
    }

    static String text(String what, @Nullable String text, int maxBytes) {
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

    static Duration time(String option, Duration value) {
        if (value.isNegative()) {
            throw new IllegalArgumentException(option + " is negative (" + Text.of(value) + "); use 0 or more");
        }
        return atMost(option, value, LONGEST_WAIT, "the limit");
    }

    static Duration positive(String option, Duration value) {
        if (time(option, value).toMillis() == 0) {
            throw new IllegalArgumentException(option + " must be at least 1ms; leave it out for its default");
        }
        return value;
    }

    static Duration atMost(String option, Duration value, Duration most, String why) {
        if (value.compareTo(most) > 0) {
            throw new IllegalArgumentException(
                    option + " (" + Text.of(value) + ") is longer than " + why + "; use " + Text.of(most) + " or less");
        }
        return value;
    }
}
