package io.github.clickhouselock.store.sql;

import com.clickhouse.client.api.query.QuerySettings;
import com.clickhouse.jdbc.ConnectionImpl;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;

/** Carries one statement to the server, and its rows back. */
public interface Wire {
    void send(String sql) throws SQLException;

    <T> List<T> read(String sql, RowReader<T> reader) throws SQLException;

    static Wire of(Connection connection) throws SQLException {
        return connection.isWrapperFor(ConnectionImpl.class)
                ? new DriverWire(connection.unwrap(ConnectionImpl.class), new QuerySettings())
                : new JdbcWire(connection);
    }
}
