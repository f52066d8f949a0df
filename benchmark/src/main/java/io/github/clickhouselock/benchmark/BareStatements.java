package io.github.clickhouselock.benchmark;

import com.clickhouse.client.api.data_formats.ClickHouseBinaryFormatReader;
import com.clickhouse.client.api.query.QueryResponse;
import com.clickhouse.client.api.query.QuerySettings;
import com.clickhouse.data.ClickHouseFormat;
import com.clickhouse.jdbc.ConnectionImpl;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.Sql;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** A protocol's three statements with no decision, route or thread around them: the floor for a lock that sends them. */
record BareStatements(String protocol, String url, String database) implements Contender {
    @Override
    public String name() {
        return "bare " + protocol;
    }

    @Override
    public boolean runs(Work work) {
        return work.freshNames() && work.clients() == 1 && (work.inFlight() == 1 || protocol.equals("queue"));
    }

    @Override
    public Client connect(Work work) throws Exception {
        String table = "bare_" + protocol + "_" + work.id();
        try (LockClient creator = LockClient.builder()
                .serverUrl(url)
                .database(database)
                .table(table)
                .protocol(Protocol.valueOf(protocol.toUpperCase(Locale.ROOT)))
                .build()) {
            creator.acquire(LockRequest.of("seed")).close();
        }
        ConnectionImpl connection = DriverManager.getConnection(
                        "jdbc:clickhouse:" + url + "/" + database + "?compress=false", "default", "")
                .unwrap(ConnectionImpl.class);
        return protocol.equals("queue") ? new Queue(connection, table) : new Keeper(connection, table);
    }

    private abstract static class Sender implements Client {
        private final ConnectionImpl connection;

        Sender(ConnectionImpl connection) {
            this.connection = connection;
        }

        // Past the driver's SQL parser, as the lock's own statements go.
        void write(String sql) throws Exception {
            connection.getClient().query(sql).get().close();
        }

        /** Reads every row, and returns the first column of the last. */
        long read(String sql) throws Exception {
            long value = 0;
            QuerySettings binary = new QuerySettings().setFormat(ClickHouseFormat.RowBinaryWithNamesAndTypes);
            try (QueryResponse response =
                    connection.getClient().query(sql + Session.PINNED, binary).get()) {
                ClickHouseBinaryFormatReader rows = connection.getClient().newBinaryFormatReader(response);
                while (rows.next() != null) {
                    value = rows.getLong(1);
                }
            }
            return value;
        }

        @Override
        public void close() {
            try {
                connection.close();
            } catch (SQLException e) {
                throw new IllegalStateException(e);
            }
        }
    }

    private static final class Queue extends Sender {
        private final String table;

        Queue(ConnectionImpl connection, String table) {
            super(connection);
            this.table = table;
        }

        private void cycle(List<String> names) throws Exception {
            insert(names, 1, "claimed");
            read("SELECT version, * FROM " + table + " WHERE state_id IN " + Sql.literals(names));
            insert(names, 2, "released");
        }

        @Override
        public void drive(int inFlight, Run run) throws Exception {
            while (!run.isOver()) {
                long start = System.nanoTime();
                List<String> names =
                        Stream.generate(run::nextName).limit(inFlight).toList();
                cycle(names);
                names.forEach(name -> run.record(this, start));
            }
        }

        private void insert(List<String> names, int version, String state) throws Exception {
            write("INSERT INTO " + table + " (state_id, client_id, version, state)" + Session.PINNED + " VALUES "
                    + names.stream()
                            .map(name -> "('" + name + "','c'," + version + ",'" + state + "')")
                            .collect(Collectors.joining(",")));
        }
    }

    private static final class Keeper extends Sender implements BlockingClient {
        private final String table;
        private final long bucket;
        private long revision;

        Keeper(ConnectionImpl connection, String table) throws Exception {
            super(connection);
            this.table = table;
            bucket = read("SELECT bucket FROM " + table);
            revision = read("SELECT revision FROM " + table);
        }

        @Override
        public void cycle(String name, Runnable segment) throws Exception {
            update("concat(toString(" + Sql.NOW + "), '|v1|" + name + ",i,o,HELD,0,1,0,1,1')");
            read("SELECT revision, locks FROM " + table + " WHERE bucket = " + bucket);
            update("'0|v1'");
        }

        private void update(String locks) throws Exception {
            write("ALTER TABLE " + table + " UPDATE locks = " + locks + ", revision = " + (revision + 1)
                    + " + throwIf(revision != " + revision + ") WHERE bucket = " + bucket + Session.PINNED
                    + ", keeper_map_strict_mode=1");
            revision++;
        }
    }
}
