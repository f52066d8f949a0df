package io.github.clickhouselock.support;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.testkit.ClickHouseServer;
import io.github.clickhouselock.testkit.ReplicatedCluster;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** One cluster for all tests of loads into replicated tables, one for all of those through shards, and a new database for each test. */
public final class SharedCluster implements ClickHouseServer {
    private static ReplicatedCluster threeReplicas;
    private static ReplicatedCluster twoShards;

    private final ReplicatedCluster cluster;
    private final boolean inReplicatedDatabase;

    private SharedCluster(ReplicatedCluster cluster, boolean inReplicatedDatabase) {
        this.cluster = cluster;
        this.inReplicatedDatabase = inReplicatedDatabase;
    }

    /** Its server is the first replica. */
    public static Fixture fixture(ReplicatedCluster cluster, boolean inReplicatedDatabase) {
        Fixture db = new Fixture(Protocol.KEEPER, new SharedCluster(cluster, inReplicatedDatabase), "camel_lock");
        // Idle tables keep a server busy. This runs once the test's clients are closed.
        db.lastOfAll(() -> cluster.servers().forEach(server -> server.query("DROP DATABASE IF EXISTS " + db.database)));
        return db;
    }

    public static synchronized ReplicatedCluster threeReplicas() {
        if (threeReplicas == null) {
            threeReplicas = ReplicatedCluster.start(3);
        }
        return threeReplicas;
    }

    /**
     * Of two replicas each. In {@code singles}, each of three servers is a shard, with its number as its weight. {@code copies} is
     * one shard of two servers, to each of which a {@code Distributed} table writes. {@code first} is the first shard, and {@code alone} its first server.
     */
    public static synchronized ReplicatedCluster twoShards() {
        if (twoShards == null) {
            IntFunction<String> server =
                    n -> "<replica><host>127.0.0.1</host><port>{tcp_port:" + n + "}</port></replica>";
            String singles = IntStream.range(0, 3)
                    .mapToObj(n -> "<shard><weight>" + (n + 1) + "</weight>" + server.apply(n) + "</shard>")
                    .collect(Collectors.joining());
            twoShards = ReplicatedCluster.start(
                    2,
                    2,
                    ReplicatedCluster.KEEPER_MAP + "<remote_servers><singles>" + singles + "</singles><copies><shard>"
                            + server.apply(0) + server.apply(1) + "</shard></copies><alone><shard>" + server.apply(0)
                            + "</shard></alone><first><shard><internal_replication>true</internal_replication>"
                            + server.apply(0) + server.apply(1) + "</shard></first></remote_servers>");
        }
        return twoShards;
    }

    @Override
    public String url() {
        return cluster.server(0).url();
    }

    @Override
    public String username() {
        return cluster.server(0).username();
    }

    @Override
    public String password() {
        return cluster.server(0).password();
    }

    @Override
    public String serverUrl(String database) {
        return cluster.serverUrl(database);
    }

    @Override
    public String query(String sql) {
        return cluster.server(0).query(sql);
    }

    @Override
    public String createDatabase() {
        return inReplicatedDatabase ? cluster.createReplicatedDatabase() : cluster.createDatabase();
    }

    @Override
    public void close() {}
}
