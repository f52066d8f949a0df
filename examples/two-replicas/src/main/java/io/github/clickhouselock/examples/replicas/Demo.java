package io.github.clickhouselock.examples.replicas;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.testkit.LocalClickHouse;
import io.github.clickhouselock.testkit.ReplicatedCluster;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Starts two replicas and two nodes, kills one of each, and counts the rows. */
public final class Demo {
    private static final int FILES = 24;
    private static final int ROWS = 1_000;
    private static final Duration PATIENCE = Duration.ofMinutes(2);

    private final ReplicatedCluster cluster;
    private final String database;
    private final Path home;
    private final List<Process> nodes = new ArrayList<>();

    private Demo(ReplicatedCluster cluster, Path home) {
        this.cluster = cluster;
        this.home = home;
        database = cluster.createDatabase();
    }

    public static void main(String[] args) throws Exception {
        System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "error");
        System.setProperty("clickhouse.program", System.getenv().getOrDefault("CLICKHOUSE_PROGRAM", ""));
        try (ReplicatedCluster cluster = ReplicatedCluster.start(2)) {
            Demo demo = new Demo(cluster, Files.createTempDirectory(Files.createDirectories(Path.of(args[0])), "run"));
            try {
                demo.run();
            } finally {
                demo.nodes.forEach(Process::destroyForcibly);
            }
        }
    }

    private void run() throws Exception {
        cluster.servers().forEach(this::createTables);
        fillTheInbox();
        Process first = startNode(0);
        startNode(1);

        await("some files are in", () -> waiting() <= FILES * 3 / 4);
        first.destroyForcibly().waitFor();
        startNode(0);
        System.out.println("The node on replica 1 got kill -9, and is started again. " + waiting() + " files wait");

        await("half of the files are in", () -> waiting() <= FILES / 2);
        cluster.server(1).kill();
        System.out.println("Replica 2 got kill -9. " + waiting() + " files wait");
        long before = waiting();
        await("loads go on", () -> waiting() < before - 2);
        cluster.server(1).restart();
        System.out.println("Loads went on without it, and it is started again. " + waiting() + " files wait");

        await("the inbox is empty", () -> waiting() == 0);
        try (LockClient client = LockClient.builder()
                        .serverUrl(cluster.serverUrl(database))
                        .build();
                Loader loader = new Loader(client)) {
            await("no staging table is left", () -> {
                try {
                    loader.cleanup("*");
                } catch (LockStoreException stillStarting) {
                    return false;
                }
                return cluster.servers().stream()
                        .allMatch(server -> query(
                                        server, "SELECT count() FROM system.tables WHERE position(name, '_load_') > 0")
                                .equals("0"));
            });
        }
        cluster.servers().forEach(this::requireEveryRowOnce);
    }

    private String query(LocalClickHouse server, String sql) {
        return server.query(sql.replace("etl.", database + "."));
    }

    private void createTables(LocalClickHouse server) {
        query(
                server,
                "CREATE TABLE etl.events (n UInt32) ENGINE = ReplicatedMergeTree('/events', '{replica}') PARTITION BY n % 3 ORDER BY n");
        query(
                server,
                "CREATE TABLE etl.total (k UInt8, c UInt64) ENGINE = ReplicatedSummingMergeTree('/total', '{replica}') ORDER BY k");
        query(
                server,
                "CREATE MATERIALIZED VIEW etl.counts TO etl.total AS SELECT 1 AS k, count() AS c FROM etl.events");
    }

    private void fillTheInbox() throws IOException {
        Path inbox = Files.createDirectory(home.resolve("inbox"));
        for (int file = 0; file < FILES; file++) {
            String rows = IntStream.range(file * ROWS, (file + 1) * ROWS)
                    .mapToObj(Integer::toString)
                    .collect(Collectors.joining("\n", "n\n", "\n"));
            Files.setLastModifiedTime(
                    Files.writeString(inbox.resolve(file + ".csv"), rows),
                    FileTime.from(Instant.now().minusSeconds(60)));
        }
    }

    private Process startNode(int replica) throws IOException {
        String classpath = Stream.of(System.getProperty("java.class.path").split(File.pathSeparator, -1))
                .map(entry -> new File(entry).getAbsolutePath())
                .collect(Collectors.joining(File.pathSeparator));
        Process node = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-cp",
                        classpath,
                        InboxNode.class.getName(),
                        cluster.server(replica).serverUrl(database))
                .directory(home.toFile())
                .redirectErrorStream(true)
                .redirectOutput(home.resolve("node-" + nodes.size() + ".log").toFile())
                .start();
        nodes.add(node);
        return node;
    }

    private long waiting() throws IOException {
        try (Stream<Path> files = Files.list(home.resolve("inbox"))) {
            return files.count();
        }
    }

    private void await(String what, Callable<Boolean> condition) throws Exception {
        Instant deadline = Instant.now().plus(PATIENCE);
        while (!condition.call()) {
            if (Instant.now().isAfter(deadline)) {
                throw new IllegalStateException("Waited in vain until " + what + "; the nodes' logs are in " + home);
            }
            Thread.sleep(200);
        }
    }

    private void requireEveryRowOnce(LocalClickHouse server) {
        query(server, "SYSTEM SYNC REPLICA etl.events LIGHTWEIGHT");
        query(server, "SYSTEM SYNC REPLICA etl.total LIGHTWEIGHT");
        String found = query(server, "SELECT count(), uniqExact(n), (SELECT sum(c) FROM etl.total) FROM etl.events");
        System.out.println("Rows, distinct rows and the view's count on replica "
                + (cluster.servers().indexOf(server) + 1) + ": " + found);
        if (!found.equals(String.format("%1$d\t%1$d\t%1$d", FILES * ROWS))) {
            throw new IllegalStateException("Each should be " + FILES * ROWS);
        }
    }
}
