package io.github.clickhouselock.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.Classpaths;
import io.github.clickhouselock.support.Fixture;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;

/** One run of the command line, in a process of its own and without Camel. */
final class Tool implements AutoCloseable {
    private final Process process;
    private final Path out;
    private final Path err;

    Tool(Fixture db, Map<String, String> variables, String... args) throws IOException {
        this(db, variables, UnaryOperator.identity(), args);
    }

    /** {@code launcher} turns the tool's command line into the one to start. */
    Tool(Fixture db, Map<String, String> variables, UnaryOperator<List<String>> launcher, String... args)
            throws IOException {
        Path folder = Files.createTempDirectory(Files.createDirectories(Path.of("target", "child-jvms")), "cli-");
        out = folder.resolve("out");
        err = folder.resolve("err");
        // Perl restores the signals that a build in the background ignores, and turns %XX into a byte.
        List<String> command = new ArrayList<>(List.of(
                "perl",
                "-e",
                "$SIG{INT} = $SIG{HUP} = $SIG{QUIT} = 'DEFAULT'; s/%([0-9A-F]{2})/chr hex $1/ge for @ARGV; exec @ARGV",
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                Classpaths.withoutCamel(),
                Main.class.getName()));
        command.addAll(List.of(args));
        ProcessBuilder builder = new ProcessBuilder(launcher.apply(command))
                .redirectOutput(out.toFile())
                .redirectError(err.toFile());
        builder.environment()
                .putAll(Map.of(
                        "CLICKHOUSE_URL",
                        db.server.url() + "/" + db.database,
                        "CLICKHOUSE_USER",
                        db.server.username(),
                        "CLICKHOUSE_PASSWORD",
                        db.server.password(),
                        "CLICKHOUSE_LOCK_TABLE",
                        db.table));
        builder.environment().putAll(variables);
        process = builder.start();
        db.closing(this);
    }

    void type(String input) throws IOException {
        process.getOutputStream().write(input.getBytes(UTF_8));
        process.getOutputStream().flush();
    }

    /** With a terminal of its own, on which {@link #type} types. */
    static List<String> inTerminal(List<String> command) {
        String line = command.stream()
                .map(word -> "'" + word.replace("'", "'\\''") + "'")
                .collect(Collectors.joining(" ", "exec ", ""));
        return List.of("env", "SHELL=/bin/sh", "script", "-qec", line, "/dev/null");
    }

    void signal(String name) throws IOException, InterruptedException {
        assertThat(new ProcessBuilder("sh", "-c", "kill -s " + name + " " + process.pid())
                        .start()
                        .waitFor())
                .isZero();
    }

    List<ProcessHandle> descendants() {
        return process.descendants().toList();
    }

    /** The first lines of its output, once they are whole. */
    List<String> awaitLines(int count) throws IOException {
        await().atMost(60, TimeUnit.SECONDS)
                .until(() -> out().chars().filter(c -> c == '\n').count() >= count);
        return out().lines().limit(count).toList();
    }

    // A killed orphan counts as alive until it is reaped, but no longer has a program.
    static boolean isRunning(ProcessHandle process) {
        return process.isAlive() && process.info().command().isPresent();
    }

    int status() throws InterruptedException, IOException {
        assertThat(process.waitFor(60, TimeUnit.SECONDS)).as(err()).isTrue();
        return process.exitValue();
    }

    String out() throws IOException {
        return Files.readString(out);
    }

    String err() throws IOException {
        return Files.readString(err);
    }

    /** What it printed, once it has ended well. */
    String result() throws InterruptedException, IOException {
        assertThat(status()).as(err()).isZero();
        return out();
    }

    @Override
    public void close() {
        process.descendants().forEach(ProcessHandle::destroyForcibly);
        process.destroyForcibly();
    }
}
