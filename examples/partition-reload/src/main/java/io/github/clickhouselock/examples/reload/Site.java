package io.github.clickhouselock.examples.reload;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The surroundings of the nodes: a fresh database with the weather table, and the folders that they share. */
final class Site {
    final Path home;
    final String serverUrl;
    private final ClickHouseHttp clickHouse;

    Site(Path home) throws IOException, InterruptedException {
        this.home = home.toAbsolutePath();
        for (String folder : List.of("inbox", "archive", "error")) {
            Files.createDirectories(home.resolve(folder));
        }
        ClickHouseServer server = ClickHouseServer.shared();
        serverUrl = server.serverUrl(server.createDatabase());
        clickHouse = new ClickHouseHttp(serverUrl);
        new WeatherTable(clickHouse).create();
    }

    /** The header and the lines whose date starts so, from NOAA's Seattle weather (public domain). */
    static String weather(String datePrefix) throws IOException {
        try (InputStream in = Objects.requireNonNull(Site.class.getResourceAsStream("/seattle-weather.csv"))) {
            return new String(in.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> line.startsWith("date,") || line.startsWith(datePrefix))
                    .collect(Collectors.joining("\n", "", "\n"));
        }
    }

    /** Moves the file in when it is complete, so that no node reads half of it. */
    void deliver(String name, String text) throws IOException {
        Files.move(
                Files.writeString(home.resolve(name), text),
                home.resolve("inbox").resolve(name));
    }

    List<String> files(String folder) throws IOException {
        try (Stream<Path> files = Files.list(home.resolve(folder))) {
            return files.map(file -> file.getFileName().toString()).sorted().toList();
        }
    }

    String reason(String name) throws IOException {
        return Files.readString(home.resolve("error").resolve(name + ".reason.txt"));
    }

    String totals() throws IOException, InterruptedException {
        String[] row = clickHouse
                .run("SELECT count(), sum(precipitation) FROM weather")
                .split("\t", -1);
        return String.format(Locale.ROOT, "%,d rows, %,.1f mm", Long.parseLong(row[0]), Double.parseDouble(row[1]));
    }

    List<String> stagingTables() throws IOException, InterruptedException {
        return clickHouse.run("SHOW TABLES LIKE 'weather_staging%'").lines().toList();
    }

    boolean isInserting() throws IOException, InterruptedException {
        return !clickHouse
                .run("SELECT 1 FROM system.processes WHERE current_database = currentDatabase()"
                        + " AND startsWith(query, 'INSERT INTO weather_staging')")
                .isEmpty();
    }

    void awaitEmptyInbox() throws Exception {
        await("an empty inbox", () -> files("inbox").isEmpty());
    }

    void await(String what, Callable<Boolean> condition) throws Exception {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(60);
        while (!condition.call()) {
            if (System.nanoTime() - deadline > 0) {
                throw new IllegalStateException("Gave up waiting for " + what + "; see " + home);
            }
            Thread.sleep(50);
        }
    }
}
