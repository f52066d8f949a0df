package io.github.clickhouselock.testkit;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A running server: {@link EngineMain}, or a {@link ServerProgram}. */
final class EngineProcess {
    private static final Duration START_LIMIT = Duration.ofSeconds(60);

    private final Process process;
    private @Nullable Process reaper;

    private EngineProcess(Process process) {
        this.process = process;
    }

    /** Waits until it serves. With no {@code program}, it runs the library build. */
    static EngineProcess launch(@Nullable ServerProgram program, Path home, int port, HttpSql http)
            throws IOException, InterruptedException {
        Path output = home.resolve("output.log");
        ProcessBuilder builder = new ProcessBuilder(
                        program == null ? libraryCommand(home, port) : program.command(home))
                .directory(home.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile());
        // With its watchdog the server would be a child of the process that gets our signals.
        builder.environment().put("CLICKHOUSE_WATCHDOG_ENABLE", "0");
        EngineProcess engine = new EngineProcess(builder.start());
        try {
            if (program != null) {
                engine.reaper = ServerProgram.reaperOf(engine.process, home);
            }
            long began = System.nanoTime();
            while (!serves(http, home)) {
                if (engine.process.waitFor(25, TimeUnit.MILLISECONDS)
                        || System.nanoTime() - began > START_LIMIT.toNanos()) {
                    throw new IllegalStateException(
                            "ClickHouse did not start on port " + port + ": " + Files.readString(output));
                }
            }
            return engine;
        } catch (IOException | InterruptedException | RuntimeException e) {
            engine.kill();
            throw e;
        }
    }

    private static List<String> libraryCommand(Path home, int port) throws IOException, InterruptedException {
        return List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-Xmx32m",
                "-XX:+UseSerialGC",
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-cp",
                jna() + File.pathSeparator + origin(EngineMain.class),
                EngineMain.class.getName(),
                EngineLibrary.locate().toString(),
                home.toString(),
                Integer.toString(port));
    }

    /** Waits until it is gone. */
    void kill() {
        if (reaper != null) {
            end(reaper);
        }
        end(process);
    }

    // Through the handle, which leaves stdin open: its closing says to delete the data.
    private static void end(Process child) {
        child.toHandle().destroyForcibly();
        child.onExit().join();
    }

    void signal(String name) throws IOException {
        Process kill = new ProcessBuilder("sh", "-c", "kill -s " + name + " " + process.pid()).start();
        if (kill.onExit().join().exitValue() != 0) {
            throw new IOException("kill -s " + name + " failed");
        }
    }

    /** Checks the data directory too: another server may have taken the port since it was found free. */
    private static boolean serves(HttpSql http, Path home) {
        try {
            return http.query("SELECT path FROM system.disks", 2_000).contains(String.valueOf(home.getFileName()));
        } catch (IllegalStateException notYet) {
            return false;
        }
    }

    private static Path jna() {
        try {
            return origin(Class.forName("com.sun.jna.NativeLibrary", false, EngineProcess.class.getClassLoader()));
        } catch (ClassNotFoundException e) {
            throw new IllegalStateException(
                    "Running ClickHouse without Docker needs JNA. Add the dependency net.java.dev.jna:jna", e);
        }
    }

    private static Path origin(Class<?> type) {
        try {
            return Path.of(
                    type.getProtectionDomain().getCodeSource().getLocation().toURI());
        } catch (URISyntaxException e) {
            throw new IllegalStateException("Cannot find the jar of " + type.getName(), e);
        }
    }
}
