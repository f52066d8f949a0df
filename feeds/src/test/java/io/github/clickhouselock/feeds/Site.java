package io.github.clickhouselock.feeds;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.awaitility.Awaitility;

/** A folder, and the processes that a test has started in it. All end with it. */
final class Site implements AutoCloseable {
    static final String CLASSPATH = System.getProperty("java.class.path");
    static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("patience", 120));

    final Path home;
    private final Deque<AutoCloseable> opened = new ArrayDeque<>();
    private int logs;

    /** Of each JVM that is started from now on. */
    int heapMegabytes = 256;

    static {
        Awaitility.setDefaultTimeout(PATIENCE);
    }

    Site() throws IOException {
        home = Files.createTempDirectory(Files.createDirectories(Path.of("target", "sites")), "site-")
                .toAbsolutePath();
    }

    <T extends AutoCloseable> T closing(T resource) {
        opened.push(resource);
        return resource;
    }

    static int freePort() throws IOException {
        try (var socket = new ServerSocket(0, 1, InetAddress.getLoopbackAddress())) {
            return socket.getLocalPort();
        }
    }

    static boolean answers(int port) {
        try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
            return socket.isConnected();
        } catch (IOException notYet) {
            return false;
        }
    }

    Process start(Map<String, String> variables, List<String> command) throws IOException {
        ProcessBuilder builder = new ProcessBuilder(command)
                .directory(home.toFile())
                .redirectErrorStream(true)
                .redirectOutput(home.resolve(++logs + ".log").toFile());
        builder.environment().putAll(variables);
        Process process = builder.start();
        Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
        closing(() -> process.destroyForcibly().waitFor());
        return process;
    }

    void run(List<String> command) throws IOException, InterruptedException {
        assertThat(start(Map.of(), command).waitFor())
                .as("%s; see %s", command.get(0), home)
                .isZero();
    }

    List<String> java(String classpath, String main, String... args) {
        List<String> command = new ArrayList<>(List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:+UseSerialGC",
                "-Xmx" + heapMegabytes + "m",
                "-XX:+ExitOnOutOfMemoryError"));
        // A test's processes are too short-lived for the optimising compiler to pay off.
        command.addAll(Boolean.getBoolean("measures") ? List.of() : List.of("-XX:TieredStopAtLevel=1"));
        command.addAll(List.of("-cp", classpath, main));
        command.addAll(List.of(args));
        return command;
    }

    /** The first Java block after this heading of a page. */
    static String printed(Path page, String heading) throws IOException {
        String text = Files.readString(page);
        assertThat(text).contains("# " + heading + "\n");
        int start = text.indexOf("```java\n", text.indexOf("# " + heading + "\n")) + "```java\n".length();
        return text.substring(start, text.indexOf("```", start));
    }

    /** With a lease that a test can wait for. */
    static String ofTheManual(String heading) throws IOException {
        return printed(Path.of("..", "docs", "feeds.md"), heading).replace("lease=30s", "lease=5s");
    }

    /** Compiles the body of a {@code configure} method as the class {@code Routes}, and returns its folder. */
    Path compile(String routes) throws IOException {
        Path source = Files.writeString(
                Files.createTempDirectory(home, "routes-").resolve("Routes.java"),
                "import io.github.clickhouselock.camel.*; import io.github.clickhouselock.load.*; import java.time.*; import org.apache.camel.LoggingLevel;"
                        + " public class Routes extends org.apache.camel.builder.RouteBuilder { public void configure() {\n"
                        + routes + "\n} }");
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(null, null, null, "-proc:none", "-cp", CLASSPATH, source.toString()))
                .isZero();
        return source.getParent();
    }

    Process startNode(Path routes, String serverUrl, String... properties) throws IOException {
        return startNode(CLASSPATH, routes, serverUrl, properties);
    }

    Process startNode(String classpath, Path routes, String serverUrl, String... properties) throws IOException {
        List<String> command = java(
                classpath,
                Node.class.getName(),
                routes.toString(),
                "camel.component.clickhouse-lock.serverUrl=" + serverUrl);
        command.addAll(List.of(properties));
        return start(Map.of(), command);
    }

    /** The nodes' logs stay. */
    @Override
    public void close() throws Exception {
        while (!opened.isEmpty()) {
            opened.pop().close();
        }
        try (Stream<Path> files = Files.walk(home)) {
            files.sorted(Comparator.reverseOrder())
                    .filter(file ->
                            !file.equals(home) && !file.getFileName().toString().matches("\\d+\\.log"))
                    .forEach(file -> file.toFile().delete());
        }
    }
}
