package io.github.clickhouselock.load.read;

import io.github.clickhouselock.internal.Text;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/** How a body is to be read into a table with these columns. {@code settings} are the user's. */
public record Reading(List<Column> columns, boolean strict, Map<String, String> settings) {
    boolean isOn(String setting) {
        return Set.of("1", "true").contains(value(setting));
    }

    boolean isOff(String setting) {
        return Set.of("0", "false").contains(value(setting));
    }

    int number(String setting) {
        if (!value(setting).matches("\\d{0,9}")) {
            throw new IllegalArgumentException(
                    "The setting " + setting + " is " + Text.quote(value(setting)) + "; give it a number");
        }
        return value(setting).isEmpty() ? 0 : Integer.parseInt(value(setting));
    }

    String value(String setting) {
        return settings.getOrDefault(setting, "").strip().toLowerCase(Locale.ROOT);
    }
}
