package io.github.clickhouselock.camel;

import static java.nio.file.StandardOpenOption.APPEND;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.ChildJvm;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warnings;
import java.io.IOException;
import java.io.Writer;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Compiles the README's inbox route as it is printed, with only its folders moved, and runs it on two nodes. */
@Slow
class ReadmeRouteTest {
    private static final int LARGE = 3_000_000;
    private static final Duration PATIENCE = Duration.ofMinutes(1);

    @TempDir
    static Path shared;

    @TempDir
    Path home;

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final String database = db.server.createDatabase();
    private final LockClient operator = db.closing(
            LockClient.builder().serverUrl(db.server.serverUrl(database)).build());
    private final AtomicInteger attempts = new AtomicInteger();

    @BeforeAll
    static void compileTheRouteAndWriteALargeFile() throws IOException {
        String route = Printed.block("README.md", "Load each file exactly once", "java");
        assertThat(Printed.block("docs/loading.md", "Loading", "java")).isEqualTo(route);
        compile(shared, route);
        write(shared.resolve("large.csv"), 0, LARGE);
    }

    @BeforeEach
    void createTheTableAndItsView() throws IOException {
        Files.createDirectory(home.resolve("inbox"));
        sql("CREATE TABLE {db}.events (n UInt32, day Date) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY n");
        sql("CREATE MATERIALIZED VIEW {db}.totals ENGINE = SummingMergeTree ORDER BY day"
                + " AS SELECT day, count() AS rows, sum(n) AS total FROM {db}.events GROUP BY day");
    }

    @Test
    void aBacklogWaitsOutAnOutageAndIsLoadedOnce() throws Exception {
        for (int file = 0; file < 12; file++) {
            deliver(write(home.resolve(file + ".csv"), file * 10, file * 10 + 10));
        }
        FaultProxy proxy = db.proxy();
        Gate upload = proxy.holdRequest(sql -> sql.contains("FORMAT CSV"));
        startNode(proxy.url());
        upload.awaitArrival();
        proxy.cut();
        proxy.closeConnections();
        startNode(proxy.url());
        await().atMost(PATIENCE).until(() -> attempts.get() > 0);
        assertThat(home.resolve("inbox").toFile().list()).hasSize(12);

        proxy.heal();
        upload.open();
        awaitEmptyInbox();

        assertThat(kept("done", ".csv")).hasSize(12);
        assertLoaded(120);

        deliver(write(home.resolve("0.csv"), 0, 10));
        awaitEmptyInbox();
        assertThat(home.resolve("rejected")).doesNotExist();
        assertLoaded(120);
    }

    @Test
    void aNodeIsKilledInMidInsert() throws Exception {
        long mostOfIt = Files.size(deliver(large())) * 9 / 10;
        ChildJvm victim = startVictim(db.closing(new StallingLink(URI.create(db.server.url()), mostOfIt))
                .url());
        await().atMost(PATIENCE)
                .pollInterval(Duration.ofMillis(200))
                .until(() -> !sql("SELECT 1 FROM system.parts WHERE database = '{db}' AND table LIKE '%staged'")
                        .isEmpty());

        killAndLetTheOtherNodeFinish(victim, 0);
    }

    @Test
    void aNodeIsKilledJustAfterItsInsert() throws Exception {
        deliver(large());
        ChildJvm victim = startVictim(db.server.url());
        victim.awaitLine(ReadmeNode.LOADED);

        killAndLetTheOtherNodeFinish(victim, LARGE);
    }

    private void killAndLetTheOtherNodeFinish(ChildJvm victim, int rowsAtItsDeath) throws Exception {
        startNode(db.server.url());
        victim.kill();
        assertThat(sql("SELECT count() FROM {db}.events")).isEqualTo(Integer.toString(rowsAtItsDeath));
        assertThat(home.resolve("inbox/large.csv")).exists();

        // In place of waiting for the leases. The file's key goes last, because it lets the other node in.
        List<String> held = operator.list("*").stream()
                .filter(claim -> claim.owner().equals("victim"))
                .map(claim -> claim.name())
                .sorted()
                .toList();
        held.forEach(operator::forceRelease);
        awaitEmptyInbox();

        assertThat(kept("done", "large.csv")).hasSize(1);
        assertLoaded(LARGE);
    }

    @Test
    void aFileWithABadLastRowIsTriedOnceAndSetAsideWithTheReason() throws Exception {
        deliver(Files.writeString(large(), "many,2025-01-15\n", APPEND));
        startTwoNodes();
        awaitEmptyInbox();

        assertThat(attempts).hasValue(1);
        assertThat(kept("rejected", "large.csv")).hasSize(1);
        assertThat(kept("rejected", "large.csv").get(0).resolveSibling("large.csv.reason.txt"))
                .content()
                .contains("line 3000002: column 'n' has 'many'");
        assertLoaded(0);
    }

    @Test
    void aFileThatIsStillBeingWrittenIsLoadedWhole() throws Exception {
        startTwoNodes();
        try (Writer file = Files.newBufferedWriter(home.resolve("inbox/slow.csv"))) {
            file.write("n,day\n");
            writeRows(file, 0, 100);
            file.flush();
            // The writer pauses for longer than Camel takes to find the file, and to see that it has not grown.
            await().during(Duration.ofSeconds(3)).until(() -> attempts.get() == 0);
            writeRows(file, 100, 1000);
        }
        awaitEmptyInbox();

        assertThat(kept("done", "slow.csv")).hasSize(1);
        assertLoaded(1000);
    }

    @Test
    void filesOfOneNameAreEachKeptAndEachRejectionIsLogged() throws Exception {
        startNode(db.server.url());

        try (Warnings warnings = new Warnings()) {
            deliverOrders(0, 0, 1, 2);
            assertThat(warnings.containing("orders.csv")).hasSize(2).allMatch(line -> line.contains("loadId"));
        }

        assertThat(kept("done", "orders.csv")).hasSize(2);
        assertThat(kept("rejected", "orders.csv"))
                .map(file -> Files.readAllLines(file).get(1))
                .containsExactlyInAnyOrder("10,2025-03-15", "20,2025-01-15");
        assertThat(kept("rejected", "orders.csv.reason.txt")).hasSize(2);
        assertLoaded(10);
    }

    @Test
    void theRecipeForADailyFileLoadsEachDayOnce(@TempDir Path classes) throws Exception {
        String route = Printed.block("README.md", "Load each file exactly once", "java");
        String lastLine = Printed.block("docs/recipes.md", "A new file under the same name each day", "java");
        compile(classes, route.substring(0, route.lastIndexOf(".to(")) + lastLine);
        db.closing(ReadmeNode.start(classes, home, serverUrl(db.server.url()), "node", () -> {}));

        deliverOrders(0, 1, 2, 1);

        assertThat(kept("done", "orders.csv")).hasSize(4);
        assertThat(home.resolve("rejected")).doesNotExist();
        assertLoaded(30);
    }

    /** One after the other. Each day's file has ten rows of its own. */
    private void deliverOrders(int... days) throws IOException {
        for (int day : days) {
            Path file = write(home.resolve("orders.csv"), day * 10, day * 10 + 10);
            Files.setLastModifiedTime(
                    file, FileTime.from(Instant.parse("2025-03-01T23:30:00Z").plus(Duration.ofDays(day))));
            Files.move(file, home.resolve("inbox/orders.csv"));
            awaitEmptyInbox();
        }
    }

    /** The files anywhere below a folder whose names end so. */
    private List<Path> kept(String folder, String name) throws IOException {
        try (Stream<Path> files = Files.walk(home.resolve(folder))) {
            return files.filter(file -> file.toString().endsWith(name)).toList();
        }
    }

    private static void compile(Path classes, String route) throws IOException {
        Printed.compileRoutes(classes, route.replace("\"file:", "\"file:{{readme.folder}}/"));
    }

    private void startTwoNodes() throws Exception {
        startNode(db.server.url());
        startNode(db.server.url());
    }

    private void startNode(String url) throws Exception {
        db.closing(ReadmeNode.start(shared, home, serverUrl(url), "node", attempts::incrementAndGet));
    }

    private ChildJvm startVictim(String url) {
        return db.closing(
                ChildJvm.start(ReadmeNode.class, List.of(), shared.toString(), home.toString(), serverUrl(url)));
    }

    private String serverUrl(String url) {
        return db.server
                .serverUrl(database)
                .replace(
                        URI.create(db.server.url()).getAuthority(),
                        URI.create(url).getAuthority());
    }

    private Path large() throws IOException {
        return Files.copy(shared.resolve("large.csv"), home.resolve("large.csv"));
    }

    /** As a file that was finished a while ago. */
    private Path deliver(Path file) throws IOException {
        Files.setLastModifiedTime(file, FileTime.from(Instant.now().minusSeconds(60)));
        return Files.move(file, home.resolve("inbox").resolve(file.getFileName()));
    }

    private static Path write(Path path, int from, int to) throws IOException {
        try (Writer file = Files.newBufferedWriter(path)) {
            file.write("n,day\n");
            writeRows(file, from, to);
        }
        return path;
    }

    private static void writeRows(Writer file, int from, int to) throws IOException {
        for (int n = from; n < to; n++) {
            file.write(n + ",2025-0" + (1 + n % 4) + "-15\n");
        }
    }

    private void awaitEmptyInbox() {
        await().atMost(PATIENCE).until(() -> home.resolve("inbox").toFile().list().length == 0);
    }

    /** The numbers below {@code rows} are in the table and in its view once each, and no other table is left. */
    private void assertLoaded(long rows) {
        String expected = rows + "\t" + rows * (rows - 1) / 2;
        assertThat(sql("SELECT count(), sum(n) FROM {db}.events")).isEqualTo(expected);
        assertThat(sql("SELECT sum(rows), sum(total) FROM {db}.totals")).isEqualTo(expected);
        assertThat(sql("SHOW TABLES FROM {db} LIKE 'camel\\\\_lock\\\\_load\\\\_%'"))
                .isEmpty();
    }

    private String sql(String statement) {
        return db.server.query(statement.replace("{db}", database));
    }
}
