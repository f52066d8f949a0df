package io.github.clickhouselock.store.sql;

import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * A server's version and the names of its settings.
 *
 * @param free the settings that this user may change
 */
public record ServerAbilities(String version, Set<String> settings, Set<String> free) {
    static final String QUERY =
            "SELECT name, toUInt8(readonly = 0 AND min IS NULL AND max IS NULL), version() FROM system.settings";

    /** A row of {@link #QUERY}. */
    record Row(String setting, boolean isFree, String version) {
        static Row read(ResultRow row) throws SQLException {
            return new Row(row.getString(1), row.getInt(2) == 1, row.getString(3));
        }
    }

    static ServerAbilities of(List<Row> rows) {
        return new ServerAbilities(
                rows.get(0).version(),
                rows.stream().map(Row::setting).collect(Collectors.toSet()),
                rows.stream().filter(Row::isFree).map(Row::setting).collect(Collectors.toSet()));
    }

    public boolean isAtLeast(int year, int month) {
        String[] parts = version.split("\\.", -1);
        return Integer.parseInt(parts[0]) * 100 + Integer.parseInt(parts[1]) >= year * 100 + month;
    }

    /** Without those that the server lacks. */
    public Map<String, String> known(Map<String, String> wanted) {
        return only(settings, wanted);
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
