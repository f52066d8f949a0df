package io.github.clickhouselock.store.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** Where connections come from. Called from many threads. */
public interface Connections {
    Connection take() throws SQLException;

    void giveBack(Connection connection);

    /** The connection is slow or has failed, so another server should be tried if there is one. */
    default void suspect(Connection connection) {}

    default void close() {}

    /** Names the server in messages, without credentials. */
    String describe();
}
