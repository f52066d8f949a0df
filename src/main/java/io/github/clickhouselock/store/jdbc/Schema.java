package io.github.clickhouselock.store.jdbc;

import java.sql.SQLException;
import java.util.List;

/** What a protocol needs of its table. */
public interface Schema {
    /** Who needs this table, for messages. */
    String user();

    /** Each as its name, a space and its type. */
    List<String> columns();

    /** It ends with a {@code COMMENT}: before 25.1, query settings that followed the engine counted as the table's. */
    String ddl(TableName name);

    /** Throws {@link TableShape#refusal} unless this table, which has the right columns, is safe to use. */
    void accept(TableShape shape);

    /** A write that changes nothing, and fails if the user may not write. */
    String probe(TableName name);

    /** Refuses a server on which the DDL would make a table that {@link #accept} refuses. */
    default void requireFitServer(Session session) throws SQLException {}

    /** Warns of what works but is risky. Called once, when the table is first opened. */
    default void advise(Session session, TableShape shape) {}

    /** Whether the table is only a view of shared data, to be created on each server at first contact. */
    default boolean spansServers() {
        return false;
    }
}
