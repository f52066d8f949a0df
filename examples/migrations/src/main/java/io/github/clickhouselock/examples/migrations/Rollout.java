package io.github.clickhouselock.examples.migrations;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * What came of three nodes starting together on an empty database.
 *
 * @param applied how many migrations each node applied
 * @param balance 100 if the opening balance was booked once
 */
record Rollout(List<Integer> applied, long balance) {
    private static final int NODES = 3;

    static Rollout run(boolean locked) throws IOException {
        ClickHouseServer server = ClickHouseServer.shared();
        String database = server.createDatabase();
        ProcessBuilder node = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-XX:+UseSerialGC",
                        "-cp",
                        System.getProperty("java.class.path"),
                        Node.class.getName())
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        node.environment()
                .putAll(Map.of(
                        "JDBC_URL", "jdbc:clickhouse:" + server.url() + "/" + database + "?compress=false",
                        "JDBC_USER", server.username(),
                        "JDBC_PASSWORD", server.password()));
        if (locked) {
            node.environment().put("LOCK_URL", server.serverUrl(server.createDatabase()));
        }
        List<Integer> applied = startTogether(node);
        return new Rollout(applied, Long.parseLong(server.query("SELECT sum(balance) FROM " + database + ".accounts")));
    }

    private static List<Integer> startTogether(ProcessBuilder node) throws IOException {
        List<Process> nodes = new ArrayList<>();
        try {
            for (int i = 0; i < NODES; i++) {
                nodes.add(node.start());
            }
            for (Process each : nodes) {
                nextLine(each);
            }
            for (Process each : nodes) {
                each.getOutputStream().write('\n');
                each.getOutputStream().flush();
            }
            List<Integer> applied = new ArrayList<>();
            for (Process each : nodes) {
                applied.add(Integer.parseInt(nextLine(each)));
            }
            return applied;
        } finally {
            nodes.forEach(Process::destroy);
        }
    }

    private static String nextLine(Process node) throws IOException {
        String line = node.inputReader(UTF_8).readLine();
        if (line == null) {
            throw new IOException("A node failed; its error is above");
        }
        return line;
    }
}
