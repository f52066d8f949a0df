package io.github.clickhouselock.store.connect;

import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** Where connections come from. Called from many threads. */
public interface Connections {
    Connection take() throws SQLException;

    void giveBack(Connection connection);

    /** In place of {@link #giveBack}, for one that is of no further use. */
    default void discard(Connection connection) {
        giveBack(connection);
    }

    /** The connection is slow or has failed, so another server should be tried if there is one. */
    default void suspect(Connection connection) {}

    /** The next connection should be a fresh one. */
    default void discardIdle() {}

    /** For what each server knows only of itself. */
    default List<Connections> eachServer() {
        return List.of(this);
    }

    default void close() {}

    /** Names the server in messages, without credentials. */
    String describe();
}
