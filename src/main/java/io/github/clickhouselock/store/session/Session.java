package io.github.clickhouselock.store.session;

import io.github.clickhouselock.store.sql.PinnedSettings;
import io.github.clickhouselock.store.sql.RowReader;
import io.github.clickhouselock.store.sql.ServerAbilities;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.Wire;
import java.sql.SQLException;
import java.util.List;
import java.util.function.BooleanSupplier;

/** Runs statements on one connection, on a thread that may block. */
public final class Session {
    static final String ALWAYS_PINNED = " SETTINGS " + PinnedSettings.clause(PinnedSettings.ALWAYS);

    /** Where a statement takes its settings. {@link Profile} fits them to the server and the user as it is sent. */
    public static final String PINNED = ALWAYS_PINNED + ", " + PinnedSettings.clause(PinnedSettings.WHERE_FREE);

    /**
     * In place of {@link #PINNED} for an update that the server runs at once, and so fails at once if it is wrong. To
     * validate it first takes a third of its time, and to compile it for a few rows only stalls it.
     */
    public static final String PINNED_FOR_UPDATE = PINNED + ", " + PinnedSettings.clause(Profile.FOR_UPDATES);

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
        Profile.Pinned pinned = profile.pinned();
        if (pinned == null) {
            pinned = profile.learn(ServerAbilities.of(read(Profile.QUERY + ALWAYS_PINNED, ServerAbilities.Row::read)));
        }
        return sql.replace(PINNED_FOR_UPDATE, pinned.forUpdate()).replace(PINNED, pinned.usual());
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
        return read(fitted(sql + PINNED), reader);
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
}
