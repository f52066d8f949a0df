package io.github.clickhouselock.camel;

import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import org.apache.camel.util.TimeUtils;

/** Reads option values strictly. Camel's own converter reads a misspelt duration as zero. */
public final class OptionValues {
    private static final Pattern DURATION =
            Pattern.compile("\\d{1,15}|(?=\\d)(\\d{1,6}d)?(\\d{1,9}h)?(\\d{1,9}m)?(\\d{1,12}s)?(\\d{1,15}ms)?");

    private OptionValues() {}

    public static Duration duration(String option, String value) {
        String text = value.strip().toLowerCase(Locale.ROOT);
        if (text.startsWith("-") && DURATION.matcher(text.substring(1)).matches()) {
            return duration(option, text.substring(1)).negated();
        }
        try {
            return DURATION.matcher(text).matches()
                    ? Duration.ofMillis(TimeUtils.toMilliSeconds(text))
                    : Duration.parse(text);
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(option + "=" + Text.quote(value)
                    + " is not a duration; write it like 30s, 5m, 1h30m, 500ms, 30000 or PT30S");
        }
    }

    /** Ignores case, so {@code forceRelease} finds {@code FORCE_RELEASE}. */
    static <E extends Enum<E>> E choice(String option, String value, Class<E> type) {
        List<String> names = new ArrayList<>();
        for (E constant : type.getEnumConstants()) {
            String name = org.apache.camel.util.StringHelper.dashToCamelCase(
                    constant.name().toLowerCase(Locale.ROOT).replace('_', '-'));
            if (name.equalsIgnoreCase(value.strip())) {
                return constant;
            }
            names.add(name);
        }
        throw new IllegalArgumentException(
                option + "=" + Text.quote(value) + " is unknown; use one of " + String.join(", ", names));
    }
}
