package io.github.clickhouselock.internal;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/** Hints that may be forgotten: only the most recently added are kept. Not thread-safe. */
public final class Newest {
    private Newest() {}

    public static <K, V> Map<K, V> entries(int most) {
        return new LinkedHashMap<>() {
            @Override
            protected boolean removeEldestEntry(Map.Entry<K, V> eldest) {
                return size() > most;
            }
        };
    }

    public static <T> Set<T> elements(int most) {
        return Collections.newSetFromMap(entries(most));
    }
}
