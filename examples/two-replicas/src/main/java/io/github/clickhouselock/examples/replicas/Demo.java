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
        deliver(0);
        Process first = startNode(0);
        startNode(1);

        await("a load is under way", () -> isLoading() || waiting() == 0);
        first.destroyForcibly().waitFor();
        startNode(0);
        System.out.println("The node on replica 1 got kill -9, and is started again. " + waiting() + " files wait");

        deliver(1);
        await("a load is under way", () -> isLoading() || waiting() == 0);
        cluster.server(1).kill();
        System.out.println("Replica 2 got kill -9. " + waiting() + " files wait");
        deliver(2);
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
                return !isLoading();
            });
        }
        cluster.servers().forEach(this::requireEveryRowOnce);
    }

    private boolean isLoading() {
        return cluster.servers().stream()
                .anyMatch(
                        server -> !query(server, "SELECT count() FROM system.tables WHERE position(name, '_load_') > 0")
                                .equals("0"));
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

    /** A third of the files. They are small, and so share a few commits. */
    private void deliver(int third) throws IOException {
        Path inbox = Files.createDirectories(home.resolve("inbox"));
        for (int file = FILES * third / 3; file < FILES * (third + 1) / 3; file++) {
            String rows = IntStream.range(file * ROWS, (file + 1) * ROWS)
                    .mapToObj(Integer::toString)
                    .collect(Collectors.joining("\n", "n\n", "\n"));
            Path written = Files.writeString(home.resolve(file + ".csv"), rows);
            Files.setLastModifiedTime(written, FileTime.from(Instant.now().minusSeconds(60)));
            Files.move(written, inbox.resolve(written.getFileName()));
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
