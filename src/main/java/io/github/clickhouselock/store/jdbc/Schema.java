package io.github.clickhouselock.store.jdbc;

import java.util.List;

/** What a protocol needs of its table. */
public interface Schema {
    /** Who needs this table, for messages. */
    String user();

    /** Each as its name, a space and its type. */
    List<String> columns();

    String ddl(TableName name);

    /** Throws {@link TableShape#refusal} unless this table, which has the right columns, is safe to use. */
    void accept(TableShape shape);

    /** A write that changes nothing, and fails if the user may not write. */
    String probe(TableName name);

    /** Whether the table is only a view of shared data, to be created on each server at first contact. */
    default boolean spansServers() {
        return false;
    }
}
