package io.github.clickhouselock.store.table;

import java.util.List;

/**
 * The claims of a lock table whose holders died or were force-released, and that no holder has succeeded. A migration
 * takes them along, because the next holder must hear of them and end their mutations.
 */
public interface DeadClaims {
    /** {@code reported} says that no cleanup should return it any more. Times are microseconds. */
    record Dead(String name, String id, String owner, long since, long expiresAt, long token, boolean reported) {}

    List<Dead> read();

    /** To a closed table. One that it has already is not doubled. */
    void add(List<Dead> claims);
}
