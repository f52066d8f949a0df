package io.github.clickhouselock.store.jdbc;

/** What a protocol needs of its table. */
public interface Schema {
    String ddl(TableName name);

    /** Throws {@link TableShape#refusal} unless the protocol is safe on this table. */
    void accept(TableShape shape);

    /** A write that changes nothing, and fails if the user may not write. */
    String probe(TableName name);

    /** Whether the table is only a view of shared data, to be created on each server at first contact. */
    default boolean spansServers() {
        return false;
    }
}
