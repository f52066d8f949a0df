package io.github.clickhouselock.load.replicas;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** How many blocks a replicated table remembers, and for how many seconds, so that it skips them when they come again. */
record Window(long blocks, long seconds) {
    private static final String BLOCKS = "replicated_deduplication_window";
    private static final String SECONDS = BLOCKS + "_seconds";
    private static final Pattern SETTING = Pattern.compile("\\b(" + BLOCKS + "|" + SECONDS + ") = '?(\\d+)");

    static Window of(LoadCatalog catalog, TableName table) {
        Map<String, Long> settings = new HashMap<>();
        catalog.server()
                .query(
                        "SELECT name, toInt64(value) FROM system.replicated_merge_tree_settings WHERE name IN "
                                + Sql.literals(List.of(BLOCKS, SECONDS)),
                        row -> Map.entry(row.getString(1), row.getLong(2)))
                .forEach(setting -> settings.put(setting.getKey(), setting.getValue()));
        SETTING.matcher(Described.byName(catalog, table)
                        .map(Described::engineClause)
                        .orElse(""))
                .results()
                .forEach(own -> settings.put(own.group(1), Long.valueOf(own.group(2))));
        return new Window(settings.getOrDefault(BLOCKS, 0L), settings.getOrDefault(SECONDS, 0L));
    }

    boolean isOpen() {
        return blocks > 0 && seconds > 0;
    }

    /** With half of it to spare. */
    boolean covers(long blocksSince, long secondsSince) {
        return blocksSince >= 0 && 2 * blocksSince < blocks && 2 * secondsSince < seconds;
    }
}
