package io.github.clickhouselock.store.jdbc;

import com.clickhouse.jdbc.ConnectionImpl;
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
    private final Profile profile;
    private final BooleanSupplier givenUp;
    private volatile boolean written;

    Session(Connection connection, Profile profile, BooleanSupplier givenUp) {
        this.profile = profile;
        this.connection = connection;
        this.givenUp = givenUp;
    }

    /** Whether it has sent a statement that must not be sent twice. */
    boolean hasWritten() {
        return written;
    }

    public void execute(String sql) throws SQLException {
        String fitted = fitted(sql);
        written = true;
        send(fitted);
    }

    // Users' text cannot contain the pinned settings, whose quotes and braces a literal would escape.
    private String fitted(String sql) throws SQLException {
        String pinned = profile.pinned();
        if (pinned == null) {
            pinned = profile.learn(read(
                    Profile.QUERY + Sql.ALWAYS_PINNED,
                    row -> new Profile.Setting(row.getString(1), row.getString(2), row.getInt(3) == 1)));
        }
        return sql.replace(Sql.PINNED, pinned);
    }

    /** For a statement that does no harm if it runs twice. */
    public void executeRepeatable(String sql) throws SQLException {
        send(fitted(sql));
    }

    private void send(String sql) throws SQLException {
        // A pool's wrapper may want to see its statements, so only a bare connection takes the short way.
        if (connection instanceof ConnectionImpl bare) {
            sendUnparsed(bare, sql);
            return;
        }
        try (Statement statement = statement()) {
            statement.execute(sql);
        }
    }

    // Statement.execute parses the SQL first, which for a large insert costs several times what the server needs.
    private void sendUnparsed(ConnectionImpl bare, String sql) throws SQLException {
        requireWanted();
        try {
            bare.getClient().query(sql, bare.getDefaultQuerySettings()).get().close();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SQLException(e);
        } catch (Exception e) {
            throw new SQLException(e);
        }
    }

    /** Runs a query with the pinned settings. */
    public <T> List<T> query(String sql, RowReader<T> reader) throws SQLException {
        return read(fitted(sql + Sql.PINNED), reader);
    }

    private <T> List<T> read(String sql, RowReader<T> reader) throws SQLException {
        try (Statement statement = statement();
                ResultSet result = statement.executeQuery(sql)) {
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

    // A connection that took long to come must not carry a write that its caller has given up on.
    private void requireWanted() throws SQLException {
        if (givenUp.getAsBoolean()) {
            throw new SQLException("The request timed out before it was sent");
        }
    }

    private Statement statement() throws SQLException {
        requireWanted();
        Statement statement = connection.createStatement();
        statement.setEscapeProcessing(false);
        return statement;
    }

    /** Maps the current row. */
    public interface RowReader<T> {
        T read(ResultSet row) throws SQLException;
    }
}
