package io.github.clickhouselock.testkit;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingServer;

/**
 * Two real ClickHouse processes that share one embedded ZooKeeper, for {@code protocol=keeper}. Everything listens on
 * loopback only. Needs {@code org.apache.curator:curator-test} beside JNA.
 */
public final class LocalCluster implements AutoCloseable {
    private static final String LOOPBACK = "127.0.0.1";

    private final TestingServer zooKeeper;
    private final List<LocalClickHouse> servers = new ArrayList<>();

    private LocalCluster(TestingServer zooKeeper) {
        this.zooKeeper = zooKeeper;
    }

    /** Starts ZooKeeper and both servers. */
    public static LocalCluster start() {
        Map<String, Object> loopbackOnly = Map.of("clientPortAddress", LOOPBACK);
        InstanceSpec spec = new InstanceSpec(null, -1, -1, -1, true, -1, -1, -1, loopbackOnly, LOOPBACK);
        LocalCluster cluster = new LocalCluster(call(() -> new TestingServer(spec, true)));
        // Every library build has the same server UUID, so with one sessions_path they would end each other's sessions.
        String config = "<zookeeper><node><host>" + LOOPBACK + "</host><port>" + spec.getPort() + "</port></node>"
                + "<sessions_path>/sessions/{port}</sessions_path></zookeeper>"
                + "<keeper_map_path_prefix>/keeper_map</keeper_map_path_prefix>";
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
        call(() -> {
            zooKeeper.stop();
            return zooKeeper;
        });
    }

    /** Starts ZooKeeper again on the same port. */
    public void restartZooKeeper() {
        call(() -> {
            zooKeeper.restart();
            return zooKeeper;
        });
    }

    @Override
    public void close() {
        servers.forEach(LocalClickHouse::close);
        call(() -> {
            zooKeeper.close();
            return zooKeeper;
        });
    }

    private static TestingServer call(Callable<TestingServer> action) {
        try {
            return action.call();
        } catch (Exception e) {
            throw new IllegalStateException("The embedded ZooKeeper failed", e);
        }
    }
}
