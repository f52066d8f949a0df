package io.github.clickhouselock.store.table;

import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.Sql;
import java.sql.SQLException;
import java.util.List;

/** Stored state on its way to and from SQL, in hex, so that every character arrives as it was. */
public final class StateRows {
    private StateRows() {}

    /** Reads the token, the count and the value in hex. */
    public static StateStore.Version read(ResultRow row) throws SQLException {
        String hex = row.getString(3);
        return new StateStore.Version(row.getLong(1), row.getLong(2), hex == null ? null : Sql.fromHex(hex));
    }

    /** See {@link StateStore#list}. {@code from} has one row for each name. */
    public static List<StateStore.Entry> list(Session session, String from, String prefix, String after, int most)
            throws SQLException {
        return session.query(
                "SELECT name, hex(value) FROM " + from + " WHERE startsWith(name, " + Sql.literal(prefix)
                        + ") AND name > " + Sql.literal(after) + " AND value IS NOT NULL ORDER BY name LIMIT " + most,
                row -> new StateStore.Entry(row.getString(1), Sql.fromHex(row.getString(2))));
    }

    public static String value(StateStore.Version version) {
        return version.text() == null ? "NULL" : Sql.hex(version.text());
    }
}
