package io.github.clickhouselock.store.table;

import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.sql.ResultRow;
import io.github.clickhouselock.store.sql.Sql;
import java.sql.SQLException;

/** Stored state on its way to and from SQL, in hex, so that every character arrives as it was. */
public final class StateRows {
    private StateRows() {}

    /** Reads the token, the count and the value in hex. */
    public static StateStore.Version read(ResultRow row) throws SQLException {
        String hex = row.getString(3);
        return new StateStore.Version(row.getLong(1), row.getLong(2), hex == null ? null : Sql.fromHex(hex));
    }

    public static String value(StateStore.Version version) {
        return version.text() == null ? "NULL" : Sql.hex(version.text());
    }
}
