package io.github.clickhouselock.camel;

import io.github.clickhouselock.internal.Durations;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

/**
 * Reads option values strictly.
 *
 * @hidden
 */
public final class OptionValues {
    private OptionValues() {}

    public static Duration duration(String option, String value) {
        return Durations.parse(option, value);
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
