package io.github.clickhouselock.examples.meltano;

import io.github.clickhouselock.testkit.ClickHouseServer;

/** A fresh database that stands in for both the warehouse and Meltano's own. */
final class Warehouse {
    static final String COPY_NEW_ORDERS =
            "INSERT INTO {db}.orders SELECT id FROM {db}.source WHERE id > (SELECT max(id) FROM {db}.orders)";

    private final ClickHouseServer server = ClickHouseServer.shared();
    private final String database = server.createDatabase();

    Warehouse() {
        query("CREATE TABLE {db}.source (id UInt64) ENGINE = MergeTree ORDER BY id");
        query("CREATE TABLE {db}.orders AS {db}.source");
        query(
                "CREATE TABLE {db}.state_lock (state_id String, lock_id String, locked_at DateTime DEFAULT now())"
                        + " ENGINE = ReplacingMergeTree(locked_at) ORDER BY (state_id, lock_id) TTL locked_at + INTERVAL 300 SECOND");
    }

    String serverUrl() {
        return server.serverUrl(database);
    }

    void receiveOrders(int count) {
        query("INSERT INTO {db}.source SELECT number + 1 + (SELECT max(id) FROM {db}.source) FROM numbers(" + count
                + ")");
    }

    String loaded() {
        return query("SELECT format('{} rows, {} orders', count(), uniqExact(id)) FROM {db}.orders");
    }

    String query(String sql) {
        return server.query(sql.replace("{db}", database));
    }
}
