package io.github.clickhouselock.store.sql;

import com.clickhouse.client.api.data_formats.ClickHouseBinaryFormatReader;
import com.clickhouse.client.api.query.QueryResponse;
import com.clickhouse.client.api.query.QuerySettings;
import com.clickhouse.data.ClickHouseFormat;
import com.clickhouse.jdbc.ConnectionImpl;
import io.github.clickhouselock.store.StoreException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The driver's HTTP client. JDBC would parse the SQL first, which for a batch costs more than the server's work. */
public record DriverWire(ConnectionImpl connection, QuerySettings own) implements Wire {
    /** A proxy can report success for a statement that it never passed on, but it cannot know to echo the id. */
    public static void requireAnswerTo(@Nullable String queryId, Map<String, String> headers) {
        if (queryId != null && !headers.containsValue(queryId)) {
            throw StoreException.unavailable(
                    "A reply did not come from ClickHouse, or a proxy has removed its X-ClickHouse-Query-Id header");
        }
    }

    @Override
    public void send(String sql) throws SQLException {
        exchange(sql, response -> true);
    }

    @Override
    public <T> List<T> read(String sql, RowReader<T> reader) throws SQLException {
        return exchange(sql, response -> {
            ClickHouseBinaryFormatReader result = connection.getClient().newBinaryFormatReader(response);
            List<T> rows = new ArrayList<>();
            ResultRow row = new Current(result);
            while (result.next() != null) {
                rows.add(reader.read(row));
            }
            return rows;
        });
    }

    private <T> T exchange(String sql, ResponseReader<T> reader) throws SQLException {
        QuerySettings settings = QuerySettings.merge(connection.getDefaultQuerySettings(), own)
                .setFormat(ClickHouseFormat.RowBinaryWithNamesAndTypes);
        try (QueryResponse response =
                connection.getClient().query(sql, settings).get()) {
            requireAnswerTo(own.getQueryId(), response.getResponseHeaders());
            return reader.read(response);
        } catch (StoreException explained) {
            throw explained;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new SQLException(e);
        } catch (Exception e) {
            throw new SQLException(e);
        }
    }

    private interface ResponseReader<T> {
        T read(QueryResponse response) throws SQLException;
    }

    private record Current(ClickHouseBinaryFormatReader result) implements ResultRow {
        @Override
        public String getString(int column) {
            return result.getString(column);
        }

        @Override
        public long getLong(int column) {
            return result.getLong(column);
        }
    }
}
