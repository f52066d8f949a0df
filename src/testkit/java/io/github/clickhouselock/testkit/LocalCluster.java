package io.github.clickhouselock.testkit;

import java.util.ArrayList;
import java.util.List;

/**
 * Two real ClickHouse processes that share one embedded ZooKeeper, for {@code protocol=keeper}. Everything listens on
 * loopback only. Needs {@code org.apache.curator:curator-test} beside JNA.
 */
public final class LocalCluster implements AutoCloseable {
    private static final String LOOPBACK = "127.0.0.1";

    private final EmbeddedZooKeeper zooKeeper;
    private final List<LocalClickHouse> servers = new ArrayList<>();

    private LocalCluster(EmbeddedZooKeeper zooKeeper) {
        this.zooKeeper = zooKeeper;
    }

    /** Starts ZooKeeper and both servers. */
    public static LocalCluster start() {
        LocalCluster cluster = new LocalCluster(EmbeddedZooKeeper.start(-1));
        // Every library build has the same server UUID, so with one sessions_path they would end each other's sessions.
        String config = "<zookeeper>" + cluster.zooKeeper.node()
                + "<sessions_path>/sessions/{port}</sessions_path></zookeeper>" + ReplicatedCluster.KEEPER_MAP;
        try {
            cluster.servers.add(LocalClickHouse.start(config));
            cluster.servers.add(LocalClickHouse.start(config));
            return cluster;
        } catch (RuntimeException e) {
            cluster.close();
            throw e;
        }
    }

    /** Server 0 or 1. */
    public LocalClickHouse server(int index) {
        return servers.get(index);
    }

    /** Creates a database of one new name on both servers, and returns the name. */
    public String createDatabase() {
        String database = server(0).createDatabase();
        server(1).query("CREATE DATABASE " + database);
        return database;
    }

    /** A {@code serverUrl} that names both servers. */
    public String serverUrl(String database) {
        return server(0).url() + "," + LOOPBACK + ":" + server(1).port() + "/" + database;
    }

    /** Stops ZooKeeper, and keeps its data. */
    public void stopZooKeeper() {
        zooKeeper.stop();
    }

    /** Starts ZooKeeper again on the same port. */
    public void restartZooKeeper() {
        zooKeeper.restart();
    }

    @Override
    public void close() {
        servers.forEach(LocalClickHouse::close);
        zooKeeper.close();
    }
}
