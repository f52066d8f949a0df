package io.github.clickhouselock.store.sql;

import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;

/** Plain JDBC, for a connection that does not unwrap to the driver's own. */
record JdbcWire(Connection connection) implements Wire {
    @Override
    public void send(String sql) throws SQLException {
        try (Statement statement = statement()) {
            statement.execute(sql);
        }
    }

    @Override
    public <T> List<T> read(String sql, RowReader<T> reader) throws SQLException {
        try (Statement statement = statement();
                ResultSet result = statement.executeQuery(sql)) {
            List<T> rows = new ArrayList<>();
            ResultRow row = new Current(result);
            while (result.next()) {
                rows.add(reader.read(row));
            }
            return rows;
        }
    }

    private Statement statement() throws SQLException {
        Statement statement = connection.createStatement();
        statement.setEscapeProcessing(false);
        return statement;
    }

    private record Current(ResultSet result) implements ResultRow {
        @Override
        public String getString(int column) throws SQLException {
            return result.getString(column);
        }

        @Override
        public long getLong(int column) throws SQLException {
            return result.getLong(column);
        }
    }
}
