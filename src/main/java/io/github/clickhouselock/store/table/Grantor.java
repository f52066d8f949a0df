package io.github.clickhouselock.store.table;

import io.github.clickhouselock.store.StoreException;

/** The one server of a cluster whose {@code queue} tables count, and what a client that reaches another is told. */
public record Grantor(String uuid, String refusal) {
    /** {@code identity} is a server's UUID, or a {@link TableShape#identity}. */
    public void require(String identity) {
        if (!identity.endsWith(uuid)) {
            throw StoreException.refused(refusal);
        }
    }
}
