package io.github.clickhouselock.testkit;

import java.io.File;
import java.io.IOException;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/** Launches {@link EngineMain} and waits until it serves. */
final class EngineProcess {
    private static final Duration START_LIMIT = Duration.ofSeconds(60);

    private EngineProcess() {}

    static Process launch(Path home, int port, HttpSql http) throws IOException, InterruptedException {
        String classpath = jna() + File.pathSeparator + origin(EngineMain.class);
        Path output = home.resolve("output.log");
        Process process = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-Xmx32m",
                        "-XX:+UseSerialGC",
                        "-XX:TieredStopAtLevel=1",
                        "-XX:-UsePerfData",
                        "-cp",
                        classpath,
                        EngineMain.class.getName(),
                        EngineLibrary.locate().toString(),
                        home.toString(),
                        Integer.toString(port))
                .directory(home.toFile())
                .redirectErrorStream(true)
                .redirectOutput(output.toFile())
                .start();
        try {
            long began = System.nanoTime();
            while (!serves(http, home)) {
                if (process.waitFor(25, TimeUnit.MILLISECONDS) || System.nanoTime() - began > START_LIMIT.toNanos()) {
                    throw new IllegalStateException(
                            "ClickHouse did not start on port " + port + ": " + Files.readString(output));
                }
            }
            return process;
        } catch (IOException | InterruptedException | RuntimeException e) {
            process.destroyForcibly().onExit().join();
            throw e;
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
