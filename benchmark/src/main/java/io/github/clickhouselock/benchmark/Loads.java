package io.github.clickhouselock.benchmark;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.testkit.LocalClickHouse;
import io.github.clickhouselock.testkit.LocalCluster;
import io.github.clickhouselock.testkit.ReplicatedCluster;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.format.DateTimeFormatter;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicInteger;

/** Measures loads beside one bare {@code INSERT} of the same file. It is started with a heap of 128 MB. */
public final class Loads {
    private static final int ROUNDS = Integer.getInteger("rounds", 3);
    private static final String ONLY = System.getProperty("loads", ".*");
    private static final String COLUMNS =
            "(id UInt64, at DateTime('UTC'), shop UInt16, kind LowCardinality(String), amount Float64)";
    private static final List<String> KINDS = List.of("view", "click", "order", "refund");
    private static final int IN_FLIGHT = 8;
    private static final int SMALL_FILES = 200;

    private final LocalClickHouse server;
    private final String database;
    private final Path folder;
    /** Of the bare insert. */
    private final String settings;

    /** One of each shard, and the table that has the rows there. */
    private List<LocalClickHouse> owners;

    private String stored = "events";

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final AtomicInteger ids = new AtomicInteger();

    private interface Step {
        void run() throws Exception;
    }

    private Loads(LocalClickHouse server, String database, Path folder, String settings) {
        this.server = server;
        this.database = database;
        this.folder = folder;
        this.settings = settings;
        owners = List.of(server);
    }

    /** With the argument {@code replicas}, into a replicated table, and with {@code shards} through a {@code Distributed} one. */
    public static void main(String[] args) throws Exception {
        Path folder = Files.createTempDirectory("loads-");
        try {
            if (args.length > 0 && args[0].equals("shards")) {
                onShards(folder);
            } else if (args.length > 0) {
                onReplicas(folder);
            } else {
                onOneServer(folder);
            }
        } finally {
            Files.deleteIfExists(folder.resolve("rows.csv"));
            Files.deleteIfExists(folder.resolve("german.csv"));
            Files.delete(folder);
        }
        System.exit(0);
    }

    private static String table(String database, String engine) {
        return "CREATE TABLE " + database + ".events " + COLUMNS + " ENGINE = " + engine
                + " PARTITION BY toYYYYMM(at) ORDER BY (shop, at)";
    }

    private static void onOneServer(Path folder) throws Exception {
        try (LocalCluster cluster = LocalCluster.start()) {
            Loads loads = new Loads(cluster.server(0), cluster.createDatabase(), folder, "");
            loads.server.query(table(loads.database, "MergeTree"));
            for (Protocol protocol : List.of(Protocol.QUEUE, Protocol.KEEPER)) {
                try (LockClient client = LockClient.builder()
                                .serverUrl(loads.server.serverUrl(loads.database))
                                .table("locks_" + protocol)
                                .protocol(protocol)
                                .build();
                        Loader loader = new Loader(client)) {
                    loads.measure(loader, protocol);
                }
            }
        }
    }

    private static void onReplicas(Path folder) throws Exception {
        try (ReplicatedCluster cluster = ReplicatedCluster.start(2)) {
            // The small files are all equal, and a load does not drop those as duplicates either.
            Loads loads = new Loads(
                    cluster.server(0),
                    cluster.createDatabase(),
                    folder,
                    "&insert_quorum=2&async_insert=0&deduplicate_insert=disable");
            cluster.servers()
                    .forEach(server ->
                            server.query(table(loads.database, "ReplicatedMergeTree('/events', '{replica}')")));
            try (LockClient client = LockClient.builder()
                            .serverUrl(cluster.serverUrl(loads.database))
                            .build();
                    Loader loader = new Loader(client)) {
                System.out.println("On two replicas, beside a bare INSERT with insert_quorum=2:");
                loads.small(loader, Protocol.KEEPER, SMALL_FILES / 5);
                loads.large(loader, false);
            }
        }
    }

    private static void onShards(Path folder) throws Exception {
        try (ReplicatedCluster cluster = ReplicatedCluster.start(2, 2, ReplicatedCluster.KEEPER_MAP)) {
            Loads loads = new Loads(
                    cluster.server(0),
                    cluster.createDatabase(),
                    folder,
                    "&distributed_foreground_insert=1&async_insert=0&deduplicate_insert=disable");
            loads.owners = List.of(cluster.server(0), cluster.server(2));
            loads.stored = "local";
            for (LocalClickHouse server : cluster.servers()) {
                server.query(table(loads.database, "ReplicatedMergeTree('/local/{shard}', '{replica}')")
                        .replace(".events", ".local"));
                server.query("CREATE TABLE %1$s.events AS %1$s.local ENGINE = Distributed(main, %1$s, local, shop)"
                        .formatted(loads.database));
            }
            try (LockClient client = LockClient.builder()
                            .serverUrl(cluster.serverUrl(loads.database))
                            .build();
                    Loader loader = new Loader(client)) {
                System.out.println("On two shards of two replicas, beside a bare foreground INSERT:");
                loads.small(loader, Protocol.KEEPER, SMALL_FILES / 5);
                loads.large(loader, false);
            }
        }
    }

    private void measure(Loader loader, Protocol protocol) throws Exception {
        if ("small".matches(ONLY)) {
            small(loader, protocol, SMALL_FILES);
        }
        // The rest hardly depends on the protocol.
        if (protocol == Protocol.QUEUE && "large".matches(ONLY)) {
            large(loader, true);
        }
        if (protocol == Protocol.QUEUE && "ledger".matches(ONLY)) {
            ledger(loader);
        }
        if (protocol == Protocol.QUEUE && "heap".matches(ONLY)) {
            Path file = write(48_000_000);
            double seconds = timed(48_000_000, () -> load(loader, file, true));
            System.out.printf(
                    "%,d bytes in a heap of %d MB: %.1f s%n",
                    Files.size(file), Runtime.getRuntime().maxMemory() >> 20, seconds);
        }
    }

    private void large(Loader loader, boolean alsoGerman) throws Exception {
        int rows = 10_000_000;
        Path file = write(rows);
        Map<String, Step> ways = new LinkedHashMap<>();
        ways.put("bare INSERT", () -> insert(file));
        ways.put("strict=false", () -> load(loader, file, false));
        ways.put("strict", () -> load(loader, file, true));
        if (alsoGerman) {
            Path german = asGermanSpreadsheet(file);
            ways.put("as a German spreadsheet", () -> load(loader, german, true));
        }
        Map<String, double[]> seconds = new LinkedHashMap<>();
        for (int round = 0; round < ROUNDS; round++) {
            for (var way : ways.entrySet()) {
                seconds.computeIfAbsent(way.getKey(), first -> new double[ROUNDS])[round] = timed(rows, way.getValue());
            }
        }
        double bare = median(seconds.values().iterator().next());
        System.out.printf("%,d rows, %,d bytes:%n", rows, Files.size(file));
        seconds.forEach(
                (way, times) -> System.out.printf("  %s %.2f s (%.2f x)%n", way, median(times), median(times) / bare));
    }

    private void small(Loader loader, Protocol protocol, int files) throws Exception {
        Path file = write(100);
        sideBySide(files, () -> load(loader, file, true));
        double bare = timed(100L * files, () -> sideBySide(files, () -> insert(file)));
        double loads = timed(100L * files, () -> sideBySide(files, () -> load(loader, file, true)));
        System.out.printf(
                "100-row files, %d at a time, %s: %.1f loads/s; bare INSERT %.1f/s%n",
                IN_FLIGHT, protocol, files / loads, files / bare);
    }

    private void ledger(Loader loader) throws Exception {
        Path file = write(100);
        oneAtATime(loader, file);
        double before = oneAtATime(loader, file);
        server.query(
                "INSERT INTO " + database
                        + ".locks_QUEUE_loads (target, id, digest, mode, rows, outcome, version) SELECT '" + database
                        + ".events', concat(toString(number), '.old'), hex(SHA256(toString(number))), 'append', 100, 'loaded', 1 FROM numbers(1000000)");
        double after = oneAtATime(loader, file);
        System.out.printf(
                "One 100-row load: %.0f ms; with 1,000,000 in the ledger %.0f ms (%.2f x)%n",
                1000 * before, 1000 * after, after / before);
    }

    private double oneAtATime(Loader loader, Path file) throws Exception {
        double[] seconds = new double[41];
        for (int i = 0; i < seconds.length; i++) {
            long start = System.nanoTime();
            load(loader, file, true);
            seconds[i] = (System.nanoTime() - start) / 1e9;
        }
        return median(seconds);
    }

    private static void sideBySide(int files, Step step) throws Exception {
        AtomicInteger left = new AtomicInteger(files);
        Run.inParallel(Collections.<Callable<Void>>nCopies(IN_FLIGHT, () -> {
            while (left.getAndDecrement() > 0) {
                step.run();
            }
            return null;
        }));
    }

    /** Into an empty table, whose rows are then counted. */
    private double timed(long rows, Step step) throws Exception {
        owners.forEach(owner -> owner.query("TRUNCATE TABLE " + database + "." + stored + " SETTINGS alter_sync = 2"));
        long start = System.nanoTime();
        step.run();
        double seconds = (System.nanoTime() - start) / 1e9;
        long found = 0;
        for (LocalClickHouse owner : owners) {
            if (!settings.isEmpty()) {
                owner.query("SYSTEM SYNC REPLICA " + database + "." + stored + " LIGHTWEIGHT");
            }
            found += Long.parseLong(owner.query("SELECT count() FROM " + database + "." + stored));
        }
        if (found != rows) {
            throw new IllegalStateException("The table has " + found + " rows, and should have " + rows);
        }
        return seconds;
    }

    private void load(Loader loader, Path file, boolean strict) throws InterruptedException {
        loader.load(
                LoadRequest.into("events")
                        .withId(ids.incrementAndGet() + ".csv")
                        .withStrict(strict),
                LoadBody.file(file));
    }

    private void insert(Path file) throws IOException, InterruptedException {
        URI uri =
                URI.create(server.url() + "/?query=INSERT+INTO+" + database + ".events+FORMAT+CSVWithNames" + settings);
        HttpResponse<String> reply = http.send(
                HttpRequest.newBuilder(uri)
                        .POST(HttpRequest.BodyPublishers.ofFile(file))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        if (reply.statusCode() != 200) {
            throw new IllegalStateException(reply.body());
        }
    }

    /** In the order of time, a row for each second, so that 10,000,000 make four months. */
    private Path write(int rows) throws IOException {
        Path file = folder.resolve("rows.csv");
        Random random = new Random(1);
        LocalDateTime start = LocalDateTime.of(2025, 1, 1, 0, 0);
        DateTimeFormatter time = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);
        try (Writer out = Files.newBufferedWriter(file)) {
            out.write("id,at,shop,kind,amount\n");
            for (int row = 0; row < rows; row++) {
                out.write(row + "," + time.format(start.plusSeconds(row)) + "," + random.nextInt(1000) + ","
                        + KINDS.get(random.nextInt(KINDS.size())) + "," + random.nextInt(1000) + "."
                        + random.nextInt(100) + "\n");
            }
        }
        return file;
    }

    /** With a title, semicolons, the day first, decimal commas and Windows line ends. */
    private Path asGermanSpreadsheet(Path clean) throws IOException {
        Path file = folder.resolve("german.csv");
        try (BufferedReader in = Files.newBufferedReader(clean);
                Writer out = Files.newBufferedWriter(file)) {
            out.write("Ereignisse\r\n\r\n" + in.readLine().replace(',', ';') + "\r\n");
            for (String line = in.readLine(); line != null; line = in.readLine()) {
                String[] fields = line.split(",", -1);
                String at = fields[1];
                fields[1] =
                        at.substring(8, 10) + "." + at.substring(5, 7) + "." + at.substring(0, 4) + at.substring(10);
                fields[4] = fields[4].replace('.', ',');
                out.write(String.join(";", fields) + "\r\n");
            }
        }
        return file;
    }

    private static double median(double[] values) {
        return Arrays.stream(values).sorted().toArray()[values.length / 2];
    }
}
