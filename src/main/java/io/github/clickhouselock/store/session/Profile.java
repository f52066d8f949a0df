package io.github.clickhouselock.store.session;

import io.github.clickhouselock.store.sql.PinnedSettings;
import io.github.clickhouselock.store.sql.ServerAbilities;
import io.github.clickhouselock.store.sql.Sql;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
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

    static final String QUERY = ServerAbilities.QUERY + " WHERE name IN "
            + Sql.literals(Stream.of(PinnedSettings.WHERE_FREE, FOR_UPDATES, PinnedSettings.FOR_MEANING)
                    .flatMap(settings -> settings.keySet().stream())
                    .toList());

    private volatile @Nullable Pinned pinned;

    /** What stands for {@link Session#PINNED} and for {@link Session#PINNED_FOR_UPDATE}. */
    record Pinned(String usual, String forUpdate) {}

    /** Null until the server has been asked. */
    @Nullable
    Pinned pinned() {
        return pinned;
    }

    Pinned learn(ServerAbilities settings) {
        Map<String, String> forUpdates = new HashMap<>(PinnedSettings.WHERE_FREE);
        forUpdates.putAll(FOR_UPDATES);
        Pinned learned = new Pinned(needed(settings, PinnedSettings.WHERE_FREE), needed(settings, forUpdates));
        pinned = learned;
        return learned;
    }

    private static String needed(ServerAbilities settings, Map<String, String> forSpeed) {
        Map<String, String> needed = new TreeMap<>(settings.differing(settings.allowed(forSpeed)));
        needed.putAll(settings.differing(PinnedSettings.FOR_MEANING));
        return Session.ALWAYS_PINNED + (needed.isEmpty() ? "" : ", " + PinnedSettings.clause(needed));
    }

    /** The profile may have changed. */
    void forget() {
        pinned = null;
    }
}
