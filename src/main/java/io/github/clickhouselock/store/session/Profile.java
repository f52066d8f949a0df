package io.github.clickhouselock.store.session;

import io.github.clickhouselock.store.sql.Sql;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The further settings that one client's statements need. The server is asked once which of them it has, because an
 * older one refuses a setting that it does not know, and a profile may forbid one that is only for speed.
 */
final class Profile {
    /** The rest of {@link Session#PINNED}: these statements are too small to gain from helper threads or an early merge. */
    private static final Map<String, String> FOR_SPEED = speedSettings(Session.PINNED);

    private static final Map<String, String> FOR_SPEED_OF_UPDATES = speedSettings(Session.PINNED_FOR_UPDATE);

    /** Any other value changes what a statement means, or whether it runs. */
    private static final Map<String, String> FOR_MEANING = Map.ofEntries(
            Map.entry("data_type_default_nullable", "0"),
            Map.entry("force_primary_key", "0"),
            Map.entry("force_index_by_date", "0"),
            Map.entry("force_data_skipping_indices", ""),
            Map.entry("force_optimize_projection", "0"),
            Map.entry("force_optimize_projection_name", ""),
            Map.entry("alter_update_mode", "heavy"),
            Map.entry("aggregate_functions_null_for_empty", "0"),
            Map.entry("empty_result_for_aggregation_by_empty_set", "0"),
            Map.entry("prefer_column_name_to_alias", "0"),
            Map.entry("enable_named_columns_in_function_tuple", "0"),
            Map.entry("input_format_defaults_for_omitted_fields", "1"),
            Map.entry("input_format_values_interpret_expressions", "1"),
            Map.entry("sort_overflow_mode", "throw"),
            Map.entry("distinct_overflow_mode", "throw"),
            Map.entry("extremes", "0"),
            Map.entry("final", "0"));

    static final String QUERY =
            "SELECT name, value, readonly = 0 AND min IS NULL AND max IS NULL FROM system.settings WHERE has("
                    + Stream.concat(FOR_SPEED_OF_UPDATES.keySet().stream(), FOR_MEANING.keySet().stream())
                            .map(Sql::literal)
                            .collect(Collectors.joining(",", "[", "]"))
                    + ", name)";

    private volatile @Nullable Pinned pinned;

    /** A row of {@link #QUERY}. */
    record Setting(String name, String value, boolean isFree) {}

    /** What stands for {@link Session#PINNED} and for {@link Session#PINNED_FOR_UPDATE}. */
    record Pinned(String usual, String forUpdate) {}

    private static Map<String, String> speedSettings(String pinned) {
        return Stream.of(pinned.substring(Session.ALWAYS_PINNED.length() + 2).split(", ", -1))
                .map(setting -> setting.replace("'", "").split("=", -1))
                .collect(Collectors.toMap(setting -> setting[0], setting -> setting[1]));
    }

    private static String pin(Map<String, String> settings) {
        return settings.entrySet().stream()
                .map(setting -> ", " + setting.getKey() + "="
                        + (setting.getValue().matches("\\d+") ? setting.getValue() : "'" + setting.getValue() + "'"))
                .collect(Collectors.joining());
    }

    /** Null until the server has been asked. */
    @Nullable
    Pinned pinned() {
        return pinned;
    }

    Pinned learn(List<Setting> settings) {
        Pinned learned = new Pinned(needed(settings, FOR_SPEED), needed(settings, FOR_SPEED_OF_UPDATES));
        pinned = learned;
        return learned;
    }

    private static String needed(List<Setting> settings, Map<String, String> forSpeed) {
        Map<String, String> needed = new TreeMap<>();
        for (Setting setting : settings) {
            String wanted =
                    FOR_MEANING.getOrDefault(setting.name(), setting.isFree() ? forSpeed.get(setting.name()) : null);
            if (wanted != null && !wanted.equals(setting.value())) {
                needed.put(setting.name(), wanted);
            }
        }
        return Session.ALWAYS_PINNED + pin(needed);
    }

    /** The profile may have changed. */
    void forget() {
        pinned = null;
    }
}
