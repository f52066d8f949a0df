package io.github.clickhouselock.examples.shell;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.IntStream;

/** One host is killed between its load and its watermark, and the other goes on. */
public final class Demo {
    private static final String TOOL = "'" + Path.of(System.getProperty("java.home"), "bin", "java")
            + "' -XX:TieredStopAtLevel=1 -XX:+UseSerialGC -jar target/camel-clickhouse-lock-1.3.0-cli.jar";

    private Demo() {}

    public static void main(String[] args) throws Exception {
        Path folder = Files.createDirectories(Path.of(args[0])).toAbsolutePath();
        Files.write(
                folder.resolve("orders.csv"),
                IntStream.rangeClosed(1, 200).mapToObj(String::valueOf).toList());
        ClickHouseServer server = ClickHouseServer.shared();
        String database = server.createDatabase();
        String url = server.serverUrl(database);
        server.query("CREATE TABLE " + database + ".orders (id UInt32) ENGINE = MergeTree ORDER BY id");

        // This host hangs after its load, so that the kill comes at the worst moment.
        Process doomed = job(folder, url, "host-a", "; sleep 60").start();
        System.out.println("host-a: " + doomed.inputReader().readLine());
        doomed.destroyForcibly().waitFor();
        System.out.println("host-a got kill -9 before it stored its watermark. host-b runs twice");
        for (int run = 0; run < 2; run++) {
            if (job(folder, url, "host-b", "").inheritIO().start().waitFor() != 0) {
                throw new IllegalStateException("The copy failed on host-b");
            }
        }

        String rows = server.query("SELECT count(), uniqExact(id) FROM " + database + ".orders");
        System.out.println("Rows, and distinct orders: " + rows);
        if (!rows.equals("200\t200") || doomed.exitValue() != 137) {
            throw new IllegalStateException("Expected a kill, and each of the 200 orders to be copied once");
        }
    }

    /** Each host has a clickhouse-lock of its own on its PATH. */
    private static ProcessBuilder job(Path folder, String url, String host, String afterLoad) throws IOException {
        Path bin = Files.createDirectories(folder.resolve(host));
        Files.writeString(bin.resolve("clickhouse-lock"), "#!/bin/sh\n" + TOOL + " \"$@\"" + afterLoad + "\n")
                .toFile()
                .setExecutable(true);
        String line = "exec " + TOOL
                + " run orders-copy --state --lease 5s --owner \"$1\" -- sh examples/shell-copy/copy.sh \"$2\"";
        ProcessBuilder job = new ProcessBuilder("sh", "-c", line, "sh", host, folder + "/orders.csv")
                .redirectError(ProcessBuilder.Redirect.INHERIT);
        job.environment().put("CLICKHOUSE_URL", url);
        job.environment().put("PATH", bin + ":" + System.getenv("PATH"));
        return job;
    }
}
