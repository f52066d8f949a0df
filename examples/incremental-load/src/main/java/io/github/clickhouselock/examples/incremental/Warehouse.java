package io.github.clickhouselock.examples.incremental;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.util.concurrent.TimeUnit;
import org.apache.camel.CamelContext;
import org.apache.camel.impl.DefaultCamelContext;

/** A fresh database with a source and a destination, and the nodes that work on it. */
final class Warehouse {
    private final ClickHouseServer server = ClickHouseServer.shared();
    private final String database = server.createDatabase();

    Warehouse() {
        query("CREATE TABLE {db}.source (id UInt64) ENGINE = MergeTree ORDER BY id");
        query("CREATE TABLE {db}.orders (id UInt64) ENGINE = MergeTree ORDER BY id");
    }

    CamelContext startNode() throws Exception {
        CamelContext node = newNode();
        node.start();
        return node;
    }

    CamelContext newNode() throws Exception {
        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(server.serverUrl(database));
        var camel = new DefaultCamelContext();
        camel.addComponent("clickhouse-lock", locks);
        camel.addRoutes(new SyncRoutes(() -> Long.parseLong(query("SELECT max(id) FROM {db}.source"))));
        return camel;
    }

    void receiveOrders(int count) {
        query("INSERT INTO {db}.source SELECT number + 1 + (SELECT max(id) FROM {db}.source) FROM numbers(%s)"
                .formatted(count));
    }

    void awaitRowsWritten(int count) throws InterruptedException {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(30);
        while (rowsWritten() < count) {
            if (System.nanoTime() - deadline > 0) {
                throw new IllegalStateException("Only " + rowsWritten() + " of " + count + " rows were written");
            }
            Thread.sleep(50);
        }
    }

    long rowsWritten() {
        return Long.parseLong(query("SELECT count() FROM {db}.orders"));
    }

    long orders() {
        return Long.parseLong(query("SELECT uniqExact(id) FROM {db}.orders"));
    }

    private String query(String sql) {
        return server.query(sql.replace("{db}", database));
    }
}
