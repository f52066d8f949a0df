package io.github.clickhouselock.examples.reload;

import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.YearMonth;

/** The destination: a table with one partition a month. */
final class WeatherTable implements AutoCloseable {
    private final Connection connection;

    /** Takes {@code http://user:password@host:port/database}, as the lock component does. */
    WeatherTable(String serverUrl) throws SQLException {
        URI url = URI.create(serverUrl);
        String[] login = url.getUserInfo().split(":", 2);
        String address = url.getScheme() + "://" + url.getHost() + ":" + url.getPort() + url.getPath();
        connection = DriverManager.getConnection("jdbc:clickhouse:" + address, login[0], login[1]);
    }

    void createEmpty() throws SQLException {
        execute("DROP TABLE IF EXISTS weather SYNC");
        execute("""
                CREATE TABLE weather (
                    date Date, precipitation Decimal(5, 1), temp_max Float32, temp_min Float32, wind Float32,
                    weather LowCardinality(String))
                ENGINE = MergeTree PARTITION BY toYYYYMM(date) ORDER BY date""");
    }

    void drop(String month) throws SQLException {
        execute("ALTER TABLE weather DROP PARTITION " + partition(month));
    }

    void insert(WeatherFile.Batch batch) throws SQLException {
        try (PreparedStatement insert = connection.prepareStatement("INSERT INTO weather VALUES (?, ?, ?, ?, ?, ?)")) {
            for (WeatherFile.Day day : batch.days()) {
                for (int column = 0; column < day.fields().size(); column++) {
                    insert.setString(column + 1, day.fields().get(column));
                }
                insert.addBatch();
            }
            insert.executeBatch();
        }
    }

    Totals totals() {
        return totalsWhere("true");
    }

    Totals totals(String month) {
        return totalsWhere("toYYYYMM(date) = " + partition(month));
    }

    private Totals totalsWhere(String condition) {
        String sql = "SELECT count(), uniqExact(date), sum(precipitation) FROM weather WHERE " + condition;
        try (Statement statement = connection.createStatement();
                ResultSet row = statement.executeQuery(sql)) {
            row.next();
            return new Totals(
                    row.getLong(1), row.getLong(2), row.getBigDecimal(3).doubleValue());
        } catch (SQLException e) {
            throw new IllegalStateException("Cannot count the weather table", e);
        }
    }

    private static int partition(String month) {
        YearMonth parsed = YearMonth.parse(month);
        return parsed.getYear() * 100 + parsed.getMonthValue();
    }

    private void execute(String sql) throws SQLException {
        try (Statement statement = connection.createStatement()) {
            statement.execute(sql);
        }
    }

    @Override
    public void close() throws SQLException {
        connection.close();
    }
}
