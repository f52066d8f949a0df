package io.github.clickhouselock.benchmark;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.cluster.ClickHouseLockClusterService;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.apache.camel.CamelContext;

/** Counts what the server receives from one leader and 20 candidates who wait behind it. */
final class IdleWaiters {
    private static final int WAITERS = 20;
    private static final Duration SETTLING = Duration.ofSeconds(15);
    private static final Duration LENGTH = Duration.ofSeconds(20);

    private IdleWaiters() {}

    static void measure(ClickHouseServer server, String database, String protocol) throws Exception {
        List<CamelContext> nodes = new ArrayList<>();
        try {
            for (int i = 0; i <= WAITERS; i++) {
                CamelContext node = CamelLock.context(server.serverUrl(database), protocol, "idle_" + protocol);
                ClickHouseLockClusterService cluster = new ClickHouseLockClusterService();
                node.addService(cluster);
                nodes.add(node);
                node.start();
                cluster.getView("idle");
            }
            Thread.sleep(SETTLING.toMillis());
            long before = statements(server);
            Thread.sleep(LENGTH.toMillis());
            long sent = statements(server) - before;
            int inLine = nodes.get(0)
                    .getComponent("clickhouse-lock", ClickHouseLockComponent.class)
                    .client()
                    .status("leader:idle")
                    .waiters()
                    .size();
            System.out.printf(
                    "%s: a leader and %d idle waiters send %.1f statements/s%n",
                    protocol, inLine, sent / (double) LENGTH.toSeconds());
        } finally {
            nodes.forEach(CamelContext::stop);
        }
    }

    private static long statements(ClickHouseServer server) {
        return Long.parseLong(server.query("SELECT value FROM system.events WHERE event = 'Query'"));
    }
}
