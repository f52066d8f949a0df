package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.ServerAbilities;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;

/** The settings of the statement that fills a staging table. */
public final class UploadSettings {
    /** With any other value, rows could be deferred, dropped as duplicates, or missed by a view. */
    private static final Map<String, String> PINNED = Map.of(
            "insert_deduplicate", "0",
            "deduplicate_insert", "disable",
            "deduplicate_insert_select", "disable",
            "materialized_views_ignore_errors", "0",
            "ignore_materialized_views_with_dropped_target_table", "0",
            "implicit_transaction", "0",
            "insert_quorum", "0",
            "max_insert_threads", "1");

    /** A profile's own tolerance would drop rows unasked. A load's settings may ask for it. */
    private static final Map<String, String> DEFAULTS =
            Map.of("input_format_allow_errors_num", "0", "input_format_allow_errors_ratio", "0");

    private UploadSettings() {}

    public static void requireFree(String name, String value) {
        if (!name.matches("\\w+")) {
            throw new IllegalArgumentException(Text.quote(name) + " is not the name of a ClickHouse setting");
        }
        if (PINNED.containsKey(name) || Server.pins(name)) {
            throw new IllegalArgumentException("The setting " + name
                    + " cannot be changed, because loading exactly once depends on it; remove it");
        }
        if (name.equals("format_csv_delimiter") && !value.matches("[\\p{ASCII}&&[^\"\\r\\n]]")) {
            throw new IllegalArgumentException(
                    "The setting format_csv_delimiter is " + Text.quote(value) + "; give it one character");
        }
    }

    /** Anything else could be a parameter of the HTTP interface. */
    public static void requireKnown(Set<String> usersOwn, Set<String> known) {
        usersOwn.stream().filter(name -> !known.contains(name)).findFirst().ifPresent(name -> {
            throw new IllegalArgumentException("ClickHouse has no setting " + name + "; correct or remove it");
        });
    }

    /** Without those that an older server lacks. */
    static Map<String, String> of(Map<String, String> forReading, ServerAbilities server) {
        Map<String, String> all = new HashMap<>(DEFAULTS);
        all.putAll(forReading);
        all.putAll(PINNED);
        return server.known(all);
    }
}
