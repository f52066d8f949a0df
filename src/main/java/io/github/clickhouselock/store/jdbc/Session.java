package io.github.clickhouselock.store.jdbc;

import java.sql.SQLException;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Runs statements on one connection, on a thread that may block. */
public final class Session {
    private final Wire wire;
    private final Profile profile;
    private final BooleanSupplier givenUp;
    private volatile boolean written;

    Session(Wire wire, Profile profile, BooleanSupplier givenUp) {
        this.profile = profile;
        this.wire = wire;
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
        requireWanted();
        wire.send(sql);
    }

    /** Runs a query with the pinned settings. */
    public <T> List<T> query(String sql, RowReader<T> reader) throws SQLException {
        return read(fitted(sql + Sql.PINNED), reader);
    }

    private <T> List<T> read(String sql, RowReader<T> reader) throws SQLException {
        requireWanted();
        return wire.read(sql, reader);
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

    /** Maps the current row. */
    public interface RowReader<T> {
        T read(ResultRow row) throws SQLException;
    }
}
