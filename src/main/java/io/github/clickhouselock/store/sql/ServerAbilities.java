package io.github.clickhouselock.store.sql;

import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A server's version and its settings as this user has them.
 *
 * @param free the settings that this user may change
 */
public record ServerAbilities(String version, Map<String, String> settings, Set<String> free) {
    public static final String QUERY =
            "SELECT name, toUInt8(readonly = 0 AND min IS NULL AND max IS NULL), version(), value FROM system.settings";

    /** A row of {@link #QUERY}. */
    public record Row(String setting, boolean isFree, String version, String value) {
        public static Row read(ResultRow row) throws SQLException {
            return new Row(row.getString(1), row.getInt(2) == 1, row.getString(3), row.getString(4));
        }
    }

    public static ServerAbilities of(List<Row> rows) {
        return new ServerAbilities(
                rows.get(0).version(),
                rows.stream().collect(Collectors.toMap(Row::setting, Row::value)),
                rows.stream().filter(Row::isFree).map(Row::setting).collect(Collectors.toSet()));
    }

    public boolean isAtLeast(int year, int month) {
        String[] parts = version.split("\\.", -1);
        return Integer.parseInt(parts[0]) * 100 + Integer.parseInt(parts[1]) >= year * 100 + month;
    }

    /** Without those that the server lacks. */
    public Map<String, String> known(Map<String, String> wanted) {
        return only(settings.keySet(), wanted);
    }

    /** Only those that have another value, since an older server fails on some even when they are set to their default. */
    public Map<String, String> differing(Map<String, String> wanted) {
        Map<String, String> kept = known(wanted);
        kept.entrySet().removeIf(each -> each.getValue().equals(settings.get(each.getKey())));
        return kept;
    }

    /** Without those that the server lacks, or the user may not change. */
    public Map<String, String> allowed(Map<String, String> wanted) {
        return only(free, wanted);
    }

    private static Map<String, String> only(Set<String> names, Map<String, String> wanted) {
        Map<String, String> kept = new HashMap<>(wanted);
        kept.keySet().retainAll(names);
        return kept;
    }
}
