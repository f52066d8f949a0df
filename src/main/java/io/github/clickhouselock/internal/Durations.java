package io.github.clickhouselock.internal;

import java.math.BigDecimal;
import java.time.DateTimeException;
import java.time.Duration;
import java.util.Locale;
import java.util.regex.Pattern;

/** Reads durations as people write them, and refuses a misspelt one, which Camel's converter reads as zero. */
public final class Durations {
    private static final String PART = "(\\d{1,15}(?:\\.\\d{1,9})?|\\.\\d{1,9})\\s*([a-z]+)\\s*";
    private static final Pattern ONE_PART = Pattern.compile(PART);
    private static final Pattern PARTS = Pattern.compile("(?:" + PART + "){1,5}");

    private Durations() {}

    public static Duration parse(String option, String value) {
        // Text that was pasted from a page may have a no-break space.
        String text = value.replace('\u00a0', ' ').strip().toLowerCase(Locale.ROOT);
        try {
            return text.startsWith("-") ? unsigned(text.substring(1)).negated() : unsigned(text);
        } catch (DateTimeException | ArithmeticException e) {
            throw new IllegalArgumentException(option + "=" + Text.quote(value)
                    + " is not a duration; write it like 30s, 5m, 1h30m, 1.5s, 500ms, 30000 or PT30S");
        }
    }

    private static Duration unsigned(String text) {
        if (text.matches("\\d{1,15}")) {
            return Duration.ofMillis(Long.parseLong(text));
        }
        if (!PARTS.matcher(text).matches()) {
            return Duration.parse(text);
        }
        return ONE_PART.matcher(text)
                .results()
                .map(part -> new BigDecimal(part.group(1))
                        .multiply(BigDecimal.valueOf(unit(part.group(2)).toMillis())))
                .map(millis -> Duration.ofMillis(millis.toBigIntegerExact().longValueExact()))
                .reduce(Duration.ZERO, Duration::plus);
    }

    private static Duration unit(String word) {
        return switch (word) {
            case "ms", "msec", "millis", "millisecond", "milliseconds" -> Duration.ofMillis(1);
            case "s", "sec", "secs", "second", "seconds" -> Duration.ofSeconds(1);
            case "m", "min", "mins", "minute", "minutes" -> Duration.ofMinutes(1);
            case "h", "hr", "hrs", "hour", "hours" -> Duration.ofHours(1);
            case "d", "day", "days" -> Duration.ofDays(1);
            default -> throw new DateTimeException("Unknown unit");
        };
    }
}
