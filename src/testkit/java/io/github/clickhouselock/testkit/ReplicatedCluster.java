package io.github.clickhouselock.testkit;

import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Servers that can replicate, and one embedded ZooKeeper, all on loopback. It runs the program that {@link
 * LocalClickHouse#startProgram} does, and needs {@code org.apache.curator:curator-test}.
 *
 * <p>Each server has the macros {@code shard} and {@code replica}, and knows the others as the cluster {@link #NAME}.
 */
public final class ReplicatedCluster implements AutoCloseable {
    public static final String NAME = "main";

    /** What switches {@code KeeperMap} on. Servers ship without it. */
    public static final String KEEPER_MAP = "<keeper_map_path_prefix>/keeper_map</keeper_map_path_prefix>";

    private static final String CLUSTERS = "<remote_servers>";
    private static final int TICK_MILLIS = 500;
    /** Short, because a server that was killed cannot write again until its old session has ended. */
    private static final int SESSION_MILLIS = 4_000;

    private final EmbeddedZooKeeper zooKeeper;
    private final List<LocalClickHouse> servers;

    private ReplicatedCluster(EmbeddedZooKeeper zooKeeper, List<LocalClickHouse> servers) {
        this.zooKeeper = zooKeeper;
        this.servers = servers;
    }

    /** One shard, with {@link #KEEPER_MAP}. */
    public static ReplicatedCluster start(int replicas) {
        return start(1, replicas, KEEPER_MAP);
    }

    /** {@code extraConfigXml} goes inside the root of each server's config.xml. Its {@code remote_servers} may define further clusters,
     * in which <code>{tcp_port:N}</code> becomes the native port of server N.
     */
    public static ReplicatedCluster start(int shards, int replicas, String extraConfigXml) {
        if (shards < 1 || replicas < 1) {
            throw new IllegalArgumentException("A cluster needs at least one shard and one replica");
        }
        ServerProgram program = ServerProgram.find();
        List<Integer> nativePorts = IntStream.range(0, shards * replicas)
                .mapToObj(i -> Ports.free())
                .toList();
        EmbeddedZooKeeper zooKeeper = EmbeddedZooKeeper.start(TICK_MILLIS);
        String shared = "<zookeeper>" + zooKeeper.node() + "<session_timeout_ms>" + SESSION_MILLIS
                + "</session_timeout_ms></zookeeper>" + withClusters(extraConfigXml, nativePorts, replicas);
        List<CompletableFuture<LocalClickHouse>> starts = IntStream.range(0, nativePorts.size())
                .mapToObj(i -> CompletableFuture.supplyAsync(
                        () -> LocalClickHouse.start(
                                program,
                                shared + "<tcp_port>" + nativePorts.get(i) + "</tcp_port><macros><shard>"
                                        + (i / replicas + 1) + "</shard><replica>r" + i + "</replica></macros>"),
                        task -> new Thread(task, "clickhouse-start").start()))
                .toList();
        try {
            return new ReplicatedCluster(
                    zooKeeper, starts.stream().map(CompletableFuture::join).toList());
        } catch (CompletionException e) {
            starts.forEach(start -> start.thenAccept(LocalClickHouse::close)
                    .exceptionally(failed -> null)
                    .join());
            zooKeeper.close();
            throw new IllegalStateException("The cluster did not start", e.getCause());
        }
    }

    private static String withClusters(String extra, List<Integer> nativePorts, int replicas) {
        String config = extra.contains(CLUSTERS) ? extra : extra + CLUSTERS + "</remote_servers>";
        for (int i = 0; i < nativePorts.size(); i++) {
            config = config.replace("{tcp_port:" + i + "}", nativePorts.get(i).toString());
        }
        return config.replace(CLUSTERS, CLUSTERS + ownCluster(nativePorts, replicas));
    }

    private static String ownCluster(List<Integer> nativePorts, int replicas) {
        return IntStream.range(0, nativePorts.size() / replicas)
                .mapToObj(shard -> nativePorts.subList(shard * replicas, (shard + 1) * replicas).stream()
                        .map(port -> "<replica><host>127.0.0.1</host><port>" + port + "</port></replica>")
                        .collect(Collectors.joining(
                                "", "<shard><internal_replication>true</internal_replication>", "</shard>")))
                .collect(Collectors.joining("", "<" + NAME + ">", "</" + NAME + ">"));
    }

    /** The replicas of the first shard, then those of the second, and so on. */
    public List<LocalClickHouse> servers() {
        return servers;
    }

    public LocalClickHouse server(int index) {
        return servers.get(index);
    }

    /** Creates an {@code Atomic} database of one new name on every server, and returns the name. */
    public String createDatabase() {
        return createEverywhere("Atomic");
    }

    /** The same for a {@code Replicated} database. */
    public String createReplicatedDatabase() {
        return createEverywhere("Replicated('/databases/%s', '{shard}', '{replica}')");
    }

    private String createEverywhere(String engine) {
        String name = "test_" + UUID.randomUUID().toString().replace("-", "");
        servers.forEach(server -> server.query("CREATE DATABASE " + name + " ENGINE = " + engine.replace("%s", name)));
        return name;
    }

    /** A {@code serverUrl} that names every server. */
    public String serverUrl(String database) {
        return servers.stream()
                .map(server -> "127.0.0.1:" + server.port())
                .collect(Collectors.joining(",", "http://", "/" + database));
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
