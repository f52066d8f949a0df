package io.github.clickhouselock.feeds;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.camel.Exchange;
import org.apache.camel.component.kafka.consumer.KafkaManualCommit;

/** The part "feeds" of {@code bin/benchmark}. Its arguments are the command line's jar, the build of 1.2.0, and a pattern of what to measure. */
public final class Rates {
    private static final int ROWS = 100;
    private static final int FILES = 600;
    private static final int LONG_RUN = 5_000;
    private static final int RECORDS = 1_000_000;
    private static final String ROUTE = "Load each file exactly once";

    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    private interface Measure {
        double seconds(Site site, Events events) throws Exception;
    }

    private Rates() {}

    public static void main(String[] args) throws Exception {
        Path readme = Path.of("..", "README.md");
        if ("command".matches(args[2])) {
            double bare = anew(Rates::bareFiles);
            double command = anew((site, events) -> command(site, events, args[0]));
            System.out.printf(
                    "%d files: bare inserts %.1f s, one command %.1f s (%.2f x)%n",
                    FILES, bare, command, command / bare);
        }
        if ("route".matches(args[2])) {
            String old = Path.of(args[1], "target", "classes")
                    + File.pathSeparator
                    + Stream.of(Site.CLASSPATH.split(File.pathSeparator, -1))
                            .filter(entry -> !entry.contains("camel-clickhouse-lock"))
                            .collect(Collectors.joining(File.pathSeparator));
            double now = anew((site, events) -> route(site, events, readme, Site.CLASSPATH, FILES, FILES));
            System.out.printf("The README's route, %d files: %.1f a second%n", FILES, FILES / now);
            double then = anew((site, events) -> route(site, events, Path.of(args[1], "README.md"), old, FILES, FILES));
            System.out.printf("  in 1.2.0: %.1f a second (%.1f x)%n", FILES / then, then / now);
        }
        if ("scale".matches(args[2])) {
            double usual = anew((site, events) -> route(site, events, readme, Site.CLASSPATH, LONG_RUN, LONG_RUN));
            System.out.printf("A backlog of %,d files: %.1f ms a file%n", LONG_RUN, 1000 * usual / LONG_RUN);
            double backlog =
                    anew((site, events) -> route(site, events, readme, Site.CLASSPATH, 10 * LONG_RUN, LONG_RUN));
            System.out.printf("  the first %,d of %,d: %.2f x%n", LONG_RUN, 10 * LONG_RUN, backlog / usual);
            double ledger = anew(
                    (site, events) -> route(site, withLargeLedger(events), readme, Site.CLASSPATH, LONG_RUN, LONG_RUN));
            System.out.printf("  with 1,000,000 loads in the ledger: %.2f x%n", ledger / usual);
        }
        if ("kafka".matches(args[2])) {
            for (int batch : List.of(50_000, 250_000)) {
                String loads = Site.printed(Path.of("..", "docs", "feeds.md"), "Kafka")
                        .replace("maxPollRecords=50000", "maxPollRecords=" + batch);
                double bare = anew((site, events) -> kafka(
                        site,
                        events,
                        loads.substring(0, loads.indexOf(".to(")) + ".process(e -> " + Rates.class.getName()
                                + ".insertBatch(\"" + bareUri(events, "JSONEachRow") + "\", e));"));
                double loaded = anew((site, events) -> kafka(site, events, loads));
                System.out.printf(
                        "Kafka, batches of %,d: bare inserts %,.0f records a second, loads %,.0f (%.2f of that)%n",
                        batch, RECORDS / bare, RECORDS / loaded, bare / loaded);
            }
        }
        System.exit(0);
    }

    private static double anew(Measure measure) throws Exception {
        try (Site site = new Site()) {
            Events events = new Events(site, false);
            events.sql("DROP VIEW {d}.to_copy");
            return measure.seconds(site, events);
        }
    }

    private static List<Path> backlog(Site site, int files) throws IOException {
        Path inbox = Files.createDirectory(site.home.resolve("inbox"));
        List<Path> written = new ArrayList<>();
        for (int i = 0; i < files; i++) {
            Path file =
                    Files.writeString(inbox.resolve("%06d.csv".formatted(i)), Events.csv(ROWS * i, ROWS * i + ROWS));
            written.add(
                    Files.setLastModifiedTime(file, FileTime.from(Instant.now().minusSeconds(60))));
        }
        return written;
    }

    private static double since(long start, Events events, long rows) {
        double seconds = (System.nanoTime() - start) / 1e9;
        assertThat(Long.parseLong(events.sql("SELECT if(count() = uniqExact(n), count(), 0) FROM {d}.events")))
                .isGreaterThanOrEqualTo(rows);
        return seconds;
    }

    private static String bareUri(Events events, String format) {
        return events.servers.get(0).url() + "/?async_insert=0&query=INSERT+INTO+" + events.database()
                + ".events+FORMAT+" + format;
    }

    private static void insert(String uri, byte[] rows) throws IOException, InterruptedException {
        HttpResponse<String> reply = HTTP.send(
                HttpRequest.newBuilder(URI.create(uri))
                        .POST(HttpRequest.BodyPublishers.ofByteArray(rows))
                        .build(),
                HttpResponse.BodyHandlers.ofString());
        assertThat(reply.statusCode()).as(reply.body()).isEqualTo(200);
    }

    /** What a route does that gives up on exactly once. */
    public static void insertBatch(String uri, Exchange batch) throws IOException, InterruptedException {
        var rows = new ByteArrayOutputStream();
        for (Object record : batch.getMessage().getBody(List.class)) {
            if (((Exchange) record).getMessage().getBody() instanceof byte[] value) {
                rows.writeBytes(value);
                rows.write('\n');
            }
        }
        insert(uri, rows.toByteArray());
        batch.getMessage()
                .getHeader("CamelKafkaManualCommit", KafkaManualCommit.class)
                .commit();
    }

    private static double bareFiles(Site site, Events events) throws Exception {
        List<Path> files = backlog(site, FILES);
        long start = System.nanoTime();
        for (Path file : files) {
            insert(bareUri(events, "CSVWithNames"), Files.readAllBytes(file));
        }
        return since(start, events, (long) FILES * ROWS);
    }

    /** With the start of its JVM. */
    private static double command(Site site, Events events, String jar) throws Exception {
        List<String> command = site.java(jar, "io.github.clickhouselock.cli.Main", "load", "events");
        backlog(site, FILES).forEach(file -> command.add(file.toString()));
        long start = System.nanoTime();
        assertThat(site.start(Map.of("CLICKHOUSE_URL", events.url), command).waitFor())
                .isZero();
        return since(start, events, (long) FILES * ROWS);
    }

    /** From the first upload until so many files have left the inbox. */
    private static double route(Site site, Events events, Path readme, String classpath, int files, int timed)
            throws Exception {
        Path last = backlog(site, files).get(timed - 1);
        site.startNode(classpath, site.compile(Site.printed(readme, ROUTE)), events.url);
        events.awaitALoad(1);
        long start = System.nanoTime();
        await().atMost(Duration.ofMinutes(10))
                .until(() -> Files.notExists(last) && last.getParent().toFile().list().length <= files - timed);
        return since(start, events, (long) timed * ROWS);
    }

    private static Events withLargeLedger(Events events) throws InterruptedException {
        try (LockClient client = LockClient.builder().serverUrl(events.url).build();
                Loader loader = new Loader(client)) {
            loader.load(LoadRequest.into("events"), LoadBody.text("").named("first.csv"));
        }
        // Their ids lie between those of the backlog.
        events.sql(
                "INSERT INTO {d}.camel_lock_loads (target, id, digest, mode, rows, outcome, version) SELECT '{d}.events',"
                        + " concat(leftPad(toString(intDiv(number, 200)), 6, '0'), '-', toString(number), '.csv'), hex(SHA256(toString(number))), 'append', 100, 'loaded', 1 FROM numbers(1000000)");
        return events;
    }

    /** After as many records again, on which the node warms up. */
    private static double kafka(Site site, Events events, String route) throws Exception {
        Broker broker = new Broker(site);
        broker.makeTopic(1);
        broker.send(0, 2 * RECORDS + 250_000);
        site.heapMegabytes = 1024;
        site.startNode(site.compile(route), events.url, broker.properties());
        await().pollInterval(Duration.ofMillis(100)).until(() -> events.count() >= RECORDS);
        long start = System.nanoTime();
        await().pollInterval(Duration.ofMillis(100)).until(() -> events.count() >= 2 * RECORDS);
        return since(start, events, 2L * RECORDS);
    }
}
