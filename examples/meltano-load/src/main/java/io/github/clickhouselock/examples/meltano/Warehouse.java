package io.github.clickhouselock.examples.meltano;

import io.github.clickhouselock.testkit.ClickHouseServer;

/** A fresh database that stands in for both the warehouse and Meltano's own. */
final class Warehouse {
    private final ClickHouseServer server = ClickHouseServer.shared();
    private final String database = server.createDatabase();

    Warehouse() {
        query("CREATE TABLE {db}.source (id UInt64) ENGINE = MergeTree ORDER BY id");
        // The lock does not keep a Meltano run and a Camel load apart, so both may copy one order.
        query("CREATE TABLE {db}.orders (id UInt64) ENGINE = ReplacingMergeTree ORDER BY id");
        query(
                "CREATE TABLE {db}.state (state_id String, partial_state Nullable(String), completed_state Nullable(String),"
                        + " updated_at DateTime64(3) DEFAULT now64(3)) ENGINE = ReplacingMergeTree(updated_at) ORDER BY state_id");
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
        return query("SELECT format('{} orders, {} to {}', count(), min(id), max(id)) FROM {db}.orders FINAL");
    }

    /** The bookmarks that Meltano's next run would start from. */
    String bookmarks() {
        return query("""
                WITH JSONExtractRaw(JSONMergePatch(ifNull(completed_state, '{}'), ifNull(partial_state, '{}')),
                    'singer_state', 'bookmarks') AS streams
                SELECT format('orders {}, customers {}', JSONExtractUInt(streams, 'orders', 'replication_key_value'),
                    JSONExtractUInt(streams, 'customers', 'replication_key_value'))
                FROM {db}.state FINAL""");
    }

    String query(String sql) {
        return server.query(sql.replace("{db}", database));
    }
}
