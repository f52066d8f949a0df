package io.github.clickhouselock.testkit;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;

/** A program that takes {@code server --config-file=FILE}, as ClickHouse's own does. */
record ServerProgram(Path file) {
    private static final String PROPERTY = "clickhouse.program";
    /** The operating system closes its input however this JVM ends, kill -9 included. */
    private static final String REAPER = "cat >/dev/null; kill -9 \"$0\"; rm -rf \"$1\"";

    static ServerProgram find() {
        return find(System.getProperty(PROPERTY, ""), Objects.requireNonNullElse(System.getenv("PATH"), ""));
    }

    static ServerProgram find(String given, String searchPath) {
        Stream<Path> candidates = given.isBlank()
                ? Stream.of(searchPath.split(File.pathSeparator, -1))
                        .filter(directory -> !directory.isEmpty())
                        .map(directory -> Path.of(directory, "clickhouse"))
                : Stream.of(Path.of(given));
        return candidates
                .filter(file -> Files.isRegularFile(file) && Files.isExecutable(file))
                .map(file -> new ServerProgram(file.toAbsolutePath()))
                .findFirst()
                .orElseThrow(() -> new IllegalStateException("Replicas need ClickHouse's server program, and "
                        + (given.isBlank() ? "there is no clickhouse on the PATH" : given + " cannot be run")
                        + ". Install it, or give its path with -D" + PROPERTY + "=FILE"));
    }

    /** What a server needs in its config.xml, and the library build gets as arguments. */
    static String config(Path home, int httpPort) {
        return """
                <path><![CDATA[%s/]]></path>
                <listen_host>127.0.0.1</listen_host>
                <http_port>%d</http_port>
                <interserver_http_host>127.0.0.1</interserver_http_host>
                <interserver_http_port>%d</interserver_http_port>
                """.formatted(home.resolve("data"), httpPort, Ports.free());
    }

    List<String> command(Path home) {
        return List.of(file.toString(), "server", "--config-file=" + home.resolve(EngineConfig.FILE));
    }

    /** Starts a shell that ends the server and deletes its data if this JVM dies first. */
    static Process reaperOf(Process server, Path home) throws IOException {
        return new ProcessBuilder("sh", "-c", REAPER, Long.toString(server.pid()), home.toString()).start();
    }
}
