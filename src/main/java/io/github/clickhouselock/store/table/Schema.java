package io.github.clickhouselock.store.table;

import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.TableName;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;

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

    /**
     * Statements that change nothing, and fail if the user lacks a grant that the table's work needs.
     *
     * @param first false when the table is only being checked again, as by a health check
     */
    default List<String> probes(TableName name, boolean first) {
        return List.of("INSERT INTO " + name.sql() + " SELECT * FROM " + name.sql() + " WHERE 0" + Session.PINNED);
    }

    /** For a {@code KeeperMap} table, whose first column is its key. */
    default List<String> probesWithUpdate(TableName name) {
        String unchanged = columns().stream()
                .skip(1)
                .map(column -> column.substring(0, column.indexOf(' ')))
                .map(column -> column + " = " + column)
                .collect(Collectors.joining(", "));
        return List.of(
                "INSERT INTO " + name.sql() + " SELECT * FROM " + name.sql() + " LIMIT 0" + Session.PINNED,
                "ALTER TABLE " + name.sql() + " UPDATE " + unchanged + " WHERE 0" + Session.PINNED);
    }

    /** Refuses a server on which the DDL would make a table that {@link #accept} refuses. */
    default void requireFitServer(Session session) throws SQLException {}

    /** Opens a table that is closed, if this client has the right to. True if it was closed so. */
    default boolean reopen(Session session, TableShape shape) throws SQLException {
        return false;
    }

    /** Changes or refuses an accepted table whose settings are unsafe. */
    default void mend(Session session, TableShape shape) throws SQLException {}

    /** Warns of what works but is risky. Called once, when the table is first opened. */
    default void advise(Session session, TableShape shape) {}

    /** Whether the table is only a view of shared data, to be created on each server at first contact. */
    default boolean spansServers() {
        return false;
    }
}
