package io.github.clickhouselock.store.sql;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The settings that the lock and the loader put on their statements, whatever the user's profile says. */
public final class PinnedSettings {
    private static final String TABLE_FILTERS = "additional_table_filters";

    /** So that a profile cannot hide a row, defer a write or cut a result short. Every server has these. */
    public static final Map<String, String> ALWAYS = inOrder(
            "async_insert=0",
            "use_query_cache=0",
            "limit=0",
            "offset=0",
            TABLE_FILTERS + "={}",
            "additional_result_filter=",
            "insert_deduplication_token=",
            "timeout_overflow_mode=throw",
            "result_overflow_mode=throw",
            "group_by_overflow_mode=throw",
            "read_overflow_mode=throw",
            "read_overflow_mode_leaf=throw",
            "set_overflow_mode=throw");

    /** Any other value changes what a statement means, or whether it runs. An older server lacks some. */
    public static final Map<String, String> FOR_MEANING = inOrder(
            "data_type_default_nullable=0",
            "force_primary_key=0",
            "force_index_by_date=0",
            "force_data_skipping_indices=",
            "force_optimize_projection=0",
            "force_optimize_projection_name=",
            "alter_update_mode=heavy",
            "aggregate_functions_null_for_empty=0",
            "empty_result_for_aggregation_by_empty_set=0",
            "prefer_column_name_to_alias=0",
            "enable_named_columns_in_function_tuple=0",
            "input_format_defaults_for_omitted_fields=1",
            "input_format_values_interpret_expressions=1",
            "check_referential_table_dependencies=0",
            "sort_overflow_mode=throw",
            "distinct_overflow_mode=throw",
            "join_overflow_mode=throw",
            "extremes=0",
            "final=0");

    /** Sent where the user may change them: our statements are too small to gain from helper threads, an early merge or a cache. */
    public static final Map<String, String> WHERE_FREE = inOrder(
            "max_threads=1",
            "output_format_parallel_formatting=0",
            "input_format_parallel_parsing=0",
            "local_filesystem_read_method=pread",
            "optimize_on_insert=0",
            "use_query_condition_cache=0");

    /** For a user's own query and views, which keep the meaning that their profile gives them, but must lose no row. */
    public static final Map<String, String> FOR_USERS_SQL = Stream.concat(
                    ALWAYS.entrySet().stream().filter(each -> !each.getKey().equals(TABLE_FILTERS)),
                    FOR_MEANING.entrySet().stream().filter(each -> each.getKey().endsWith("_overflow_mode")))
            .collect(Collectors.toUnmodifiableMap(Map.Entry::getKey, Map.Entry::getValue));

    private PinnedSettings() {}

    /** As they stand in a {@code SETTINGS} clause. */
    public static String clause(Map<String, String> settings) {
        return settings.entrySet().stream()
                .map(each -> each.getKey() + "="
                        + (each.getValue().matches("\\d+") ? each.getValue() : "'" + each.getValue() + "'"))
                .collect(Collectors.joining(", "));
    }

    private static Map<String, String> inOrder(String... settings) {
        Map<String, String> byName = new LinkedHashMap<>();
        for (String setting : settings) {
            int sign = setting.indexOf('=');
            byName.put(setting.substring(0, sign), setting.substring(sign + 1));
        }
        return Collections.unmodifiableMap(byName);
    }
}
