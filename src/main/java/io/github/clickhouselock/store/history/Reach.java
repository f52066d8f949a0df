package io.github.clickhouselock.store.history;

import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.table.Grantor;
import org.jspecify.annotations.Nullable;

/**
 * Where a lock table's history is.
 *
 * @param grantor the one server that has it, if its cluster has chosen one
 * @param servers asks how many servers may each have a part
 */
public record Reach(@Nullable Grantor grantor, Jdbc.Work<Long> servers) {
    /** It is on the servers that the client names. */
    public static final Reach AS_NAMED = new Reach(null, session -> 1L);
}
