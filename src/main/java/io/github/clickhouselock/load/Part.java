package io.github.clickhouselock.load;

import io.github.clickhouselock.store.sql.TableName;

/**
 * A part of a table that has rows.
 *
 * @param active false once a merge has replaced it
 * @param asInserted whether no merge or mutation has made it
 */
record Part(
        TableName table,
        String partition,
        String name,
        long rows,
        long firstBlock,
        long lastBlock,
        String hash,
        boolean active,
        boolean asInserted) {}
