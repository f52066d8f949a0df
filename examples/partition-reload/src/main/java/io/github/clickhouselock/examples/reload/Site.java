package io.github.clickhouselock.examples.reload;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.io.File;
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

/** The surroundings of the nodes: a fresh database with its tables, and the folders that they share. */
final class Site {
    final Path home;
    final String serverUrl;
    private final ClickHouseServer server = ClickHouseServer.shared();
    private final String database = server.createDatabase();

    Site(Path home) throws IOException {
        this.home = home.toAbsolutePath();
        for (String folder : List.of("months", "years", "archive", "error")) {
            Files.createDirectories(home.resolve(folder));
        }
        serverUrl = server.serverUrl(database);
        query("""
                CREATE TABLE {db}.weather (
                    date Date, precipitation Decimal(5, 1), temp_max Float32, temp_min Float32, wind Float32,
                    weather String)
                ENGINE = MergeTree PARTITION BY toYYYYMM(date) ORDER BY date""");
        query("CREATE TABLE {db}.readings AS {db}.weather ENGINE = MergeTree PARTITION BY toYear(date) ORDER BY date");
        query("""
                CREATE TABLE {db}.yearly (year UInt16, days UInt64, rain Decimal(38, 1))
                ENGINE = SummingMergeTree ORDER BY year""");
        query("""
                CREATE MATERIALIZED VIEW {db}.to_yearly TO {db}.yearly AS
                SELECT toYear(date) AS year, count() AS days, sum(precipitation) AS rain
                FROM {db}.readings GROUP BY year""");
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
    void deliver(String path, String text) throws IOException {
        Files.move(Files.writeString(home.resolve("arriving"), text), home.resolve(path));
    }

    /** The names of the files anywhere below a folder. */
    List<String> files(String folder) {
        return below(home.resolve(folder).toFile()).map(File::getName).sorted().toList();
    }

    // Unlike Files.walk, this does not fail when a node moves a file away meanwhile.
    private static Stream<File> below(File folder) {
        return Stream.of(Objects.requireNonNull(folder.listFiles()))
                .flatMap(entry -> entry.isDirectory() ? below(entry) : Stream.of(entry));
    }

    Path rejected(String name) {
        return below(home.resolve("error").toFile())
                .filter(file -> file.getName().equals(name))
                .findFirst()
                .orElseThrow()
                .toPath();
    }

    String reason(String name) throws IOException {
        return Files.readString(rejected(name + ".reason.txt"));
    }

    String weather() {
        return totals("SELECT count(), sum(precipitation) FROM {db}.weather");
    }

    String readings() {
        return totals("SELECT count(), sum(precipitation) FROM {db}.readings");
    }

    String yearly() {
        return totals("SELECT sum(days), sum(rain) FROM {db}.yearly");
    }

    private String totals(String select) {
        String[] row = query(select).split("\t", -1);
        return String.format(Locale.ROOT, "%,d rows, %,.1f mm", Long.parseLong(row[0]), Double.parseDouble(row[1]));
    }

    List<String> stagingTables() {
        return query("SHOW TABLES FROM {db}")
                .lines()
                .filter(table -> table.startsWith("camel_lock_load_"))
                .toList();
    }

    String query(String sql) {
        return server.query(sql.replace("{db}", database));
    }

    void awaitEmptyInboxes() throws Exception {
        await("empty inboxes", () -> files("months").isEmpty() && files("years").isEmpty());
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
