package io.github.clickhouselock.store.sql;

import java.sql.SQLException;

/** The current row of a result. Columns count from 1. */
public interface ResultRow {
    String getString(int column) throws SQLException;

    long getLong(int column) throws SQLException;

    default int getInt(int column) throws SQLException {
        return Math.toIntExact(getLong(column));
    }
}
