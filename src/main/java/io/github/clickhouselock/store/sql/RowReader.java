package io.github.clickhouselock.store.sql;

import java.sql.SQLException;

/** Maps the current row. */
public interface RowReader<T> {
    T read(ResultRow row) throws SQLException;
}
