package io.github.clickhouselock.examples.nightly;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.util.ArrayList;
import java.util.List;
import org.apache.camel.CamelContext;
import org.springframework.boot.SpringApplication;
import org.springframework.context.ConfigurableApplicationContext;

/** Three nodes in one JVM, on a fresh database, for the demo and the test. */
final class Cluster implements AutoCloseable {
    private final ClickHouseServer server = ClickHouseServer.shared();
    private final String database = server.createDatabase();
    private final List<ConfigurableApplicationContext> nodes = new ArrayList<>();

    Cluster(String cron, String holdAtLeast) {
        server.query(
                "CREATE TABLE " + database
                        + ".orders ENGINE = MergeTree ORDER BY id AS SELECT number AS id, number + 1 AS amount FROM numbers(100)");
        server.query("CREATE TABLE " + database
                + ".revenue (at DateTime, node String, total UInt64) ENGINE = MergeTree ORDER BY at");
        for (int node = 1; node <= 3; node++) {
            nodes.add(SpringApplication.run(
                    NightlyApplication.class,
                    "--camel.main.name=node-" + node,
                    "--camel.main.run-controller=false",
                    "--camel.component.clickhouse-lock.server-url=" + server.serverUrl(database),
                    "--nightly.cron=" + cron,
                    "--nightly.hold-at-least=" + holdAtLeast,
                    "--warehouse.url=jdbc:clickhouse:" + server.url() + "/" + database,
                    "--warehouse.username=" + server.username(),
                    "--warehouse.password=" + server.password()));
        }
    }

    List<CamelContext> nodes() {
        return nodes.stream().map(node -> node.getBean(CamelContext.class)).toList();
    }

    List<String> snapshots() {
        return server.query("SELECT at, node, total FROM " + database + ".revenue ORDER BY at")
                .lines()
                .toList();
    }

    @Override
    public void close() {
        nodes.forEach(ConfigurableApplicationContext::close);
    }
}
