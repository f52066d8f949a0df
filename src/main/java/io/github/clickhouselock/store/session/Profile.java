package io.github.clickhouselock.store.session;

import io.github.clickhouselock.store.sql.PinnedSettings;
import io.github.clickhouselock.store.sql.Sql;
import java.util.HashMap;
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
    /** What {@link Session#PINNED_FOR_UPDATE} adds. */
    static final Map<String, String> FOR_UPDATES =
            new TreeMap<>(Map.of("compile_expressions", "0", "validate_mutation_query", "0"));

    static final String QUERY =
            "SELECT name, value, readonly = 0 AND min IS NULL AND max IS NULL FROM system.settings WHERE has("
                    + Stream.of(PinnedSettings.WHERE_FREE, FOR_UPDATES, PinnedSettings.FOR_MEANING)
                            .flatMap(settings -> settings.keySet().stream())
                            .map(Sql::literal)
                            .collect(Collectors.joining(",", "[", "]"))
                    + ", name)";

    private volatile @Nullable Pinned pinned;

    /** A row of {@link #QUERY}. */
    record Setting(String name, String value, boolean isFree) {}

    /** What stands for {@link Session#PINNED} and for {@link Session#PINNED_FOR_UPDATE}. */
    record Pinned(String usual, String forUpdate) {}

    /** Null until the server has been asked. */
    @Nullable
    Pinned pinned() {
        return pinned;
    }

    Pinned learn(List<Setting> settings) {
        Map<String, String> forUpdates = new HashMap<>(PinnedSettings.WHERE_FREE);
        forUpdates.putAll(FOR_UPDATES);
        Pinned learned = new Pinned(needed(settings, PinnedSettings.WHERE_FREE), needed(settings, forUpdates));
        pinned = learned;
        return learned;
    }

    private static String needed(List<Setting> settings, Map<String, String> forSpeed) {
        Map<String, String> needed = new TreeMap<>();
        for (Setting setting : settings) {
            String wanted = PinnedSettings.FOR_MEANING.getOrDefault(
                    setting.name(), setting.isFree() ? forSpeed.get(setting.name()) : null);
            if (wanted != null && !wanted.equals(setting.value())) {
                needed.put(setting.name(), wanted);
            }
        }
        return Session.ALWAYS_PINNED + (needed.isEmpty() ? "" : ", " + PinnedSettings.clause(needed));
    }

    /** The profile may have changed. */
    void forget() {
        pinned = null;
    }
}
