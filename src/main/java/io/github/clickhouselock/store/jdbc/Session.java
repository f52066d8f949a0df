package io.github.clickhouselock.store.jdbc;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Runs statements on one connection, on a thread that may block. */
public final class Session {
    private final Connection connection;
    private final BooleanSupplier givenUp;

    Session(Connection connection, BooleanSupplier givenUp) {
        this.connection = connection;
        this.givenUp = givenUp;
    }

    public void execute(String sql) throws SQLException {
        try (Statement statement = statement()) {
            statement.execute(sql);
        }
    }

    /** Runs a query with the pinned settings. */
    public <T> List<T> query(String sql, RowReader<T> reader) throws SQLException {
        try (Statement statement = statement();
                ResultSet result = statement.executeQuery(sql + Sql.PINNED)) {
            List<T> rows = new ArrayList<>();
            while (result.next()) {
                rows.add(reader.read(result));
            }
            return rows;
        }
    }

    public long serverTime() throws SQLException {
        return query("SELECT " + Sql.NOW, row -> row.getLong(1)).get(0);
    }

    private Statement statement() throws SQLException {
        // A connection that took long to come must not carry a write that its caller has given up on.
        if (givenUp.getAsBoolean()) {
            throw new SQLException("The request timed out before it was sent");
        }
        Statement statement = connection.createStatement();
        statement.setEscapeProcessing(false);
        return statement;
    }

    /** Maps the current row. */
    public interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }
}
