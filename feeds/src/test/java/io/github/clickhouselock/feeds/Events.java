package io.github.clickhouselock.feeds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.testkit.LocalClickHouse;
import io.github.clickhouselock.testkit.ReplicatedCluster;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The table {@code events} and a view that copies its numbers, on one server or on two replicas. */
final class Events {
    final List<LocalClickHouse> servers;
    final String url;
    private final String database;

    Events(Site site, boolean onReplicas) {
        if (onReplicas) {
            ReplicatedCluster cluster = site.closing(ReplicatedCluster.start(2));
            servers = cluster.servers();
            database = cluster.createDatabase();
            url = cluster.serverUrl(database);
        } else {
            servers = List.of(site.closing(LocalClickHouse.start()));
            database = servers.get(0).createDatabase();
            url = servers.get(0).serverUrl(database);
        }
        String engine = " ENGINE = " + (onReplicas ? "ReplicatedMergeTree('/{table}', '{replica}')" : "MergeTree");
        for (LocalClickHouse server : servers) {
            sql(
                    server,
                    "CREATE TABLE {d}.events (n UInt32, day Date, kind String)" + engine
                            + " PARTITION BY toYYYYMM(day) ORDER BY n");
            sql(server, "CREATE TABLE {d}.copy (n UInt32)" + engine + " ORDER BY n");
            sql(server, "CREATE MATERIALIZED VIEW {d}.to_copy TO {d}.copy AS SELECT n FROM {d}.events");
        }
    }

    private String sql(LocalClickHouse server, String statement) {
        return server.query(statement.replace("{d}", database));
    }

    String sql(String statement) {
        return sql(servers.get(0), statement);
    }

    String database() {
        return database;
    }

    static String json(long n) {
        return "{\"n\":" + n + ",\"day\":\"2025-0" + (1 + n % 2) + "-15\",\"kind\":\"click\"}";
    }

    static String csv(int from, int to) {
        return IntStream.range(from, to)
                .mapToObj(n -> n + ",2025-01-15,click\n")
                .collect(Collectors.joining("", "n,day,kind\n", ""));
    }

    long count() {
        return Long.parseLong(sql("SELECT count() FROM {d}.events"));
    }

    /** Returns once a load is under way, or the table has so many rows. */
    void awaitALoad(long orRows) {
        await().pollInterval(Duration.ofMillis(20))
                .ignoreExceptions()
                .until(() -> workspaces() > 0 || count() >= orRows);
    }

    private long workspaces() {
        return servers.stream()
                .mapToLong(server -> Long.parseLong(sql(
                        server,
                        "SELECT count() FROM system.tables WHERE database = '{d}' AND position(name, '_load_') > 0")))
                .sum();
    }

    /** Once all have arrived, the numbers below this one are in both tables once, on every server. */
    void assertExact(long rows) {
        for (LocalClickHouse server : servers) {
            for (String table : List.of("events", "copy")) {
                await().alias(table)
                        .pollInterval(Duration.ofMillis(500))
                        .ignoreExceptions()
                        .until(() -> Long.parseLong(sql(server, "SELECT uniqExact(n) FROM {d}." + table)) >= rows);
                assertThat(sql(server, "SELECT count(), uniqExact(n), max(n) + 1 FROM {d}." + table))
                        .isEqualTo(rows + "\t" + rows + "\t" + rows);
            }
        }
    }
}
