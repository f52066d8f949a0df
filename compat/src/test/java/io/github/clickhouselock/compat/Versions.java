package io.github.clickhouselock.compat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.testkit.LocalCluster;
import java.io.IOException;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;

/** Two servers, and every version loaded once. All tests share them, and the servers end with the JVM. */
final class Versions {
    static final LocalCluster CLUSTER = LocalCluster.start();

    static final String DATABASE = CLUSTER.createDatabase();
    private static final AtomicInteger TABLES = new AtomicInteger();
    private static final Map<Build, BuildLoader> LOADERS = new HashMap<>();

    static {
        Runtime.getRuntime().addShutdownHook(new Thread(CLUSTER::close));
    }

    private Versions() {}

    static String newTable() {
        return "locks_" + TABLES.incrementAndGet();
    }

    static String url(int server) {
        return CLUSTER.server(server).serverUrl(DATABASE);
    }

    /** Under keeper, this build has a server of its own. */
    static String url(Build build, Protocol protocol) {
        return url(protocol == Protocol.KEEPER && build.equals(Build.CURRENT) ? 1 : 0);
    }

    static Node connect(Build build, Protocol protocol, String table) throws Exception {
        return loader(build).connect(Node.class, ClientNode.class, url(build, protocol), table, protocol);
    }

    static SideTables sideTables(Build build, Protocol protocol, String url, String table) throws Exception {
        return loader(build).connect(SideTables.class, CamelSideTables.class, url, table, protocol);
    }

    private static synchronized BuildLoader loader(Build build) throws IOException {
        BuildLoader loader = LOADERS.get(build);
        if (loader == null) {
            loader = new BuildLoader(build);
            LOADERS.put(build, loader);
        }
        return loader;
    }
}
