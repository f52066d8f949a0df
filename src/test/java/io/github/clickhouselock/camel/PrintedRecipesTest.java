package io.github.clickhouselock.camel;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.clickhouse.jdbc.DataSourceImpl;
import io.github.clickhouselock.support.Classpaths;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.camel.builder.NotifyBuilder;
import org.apache.camel.main.Main;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the blocks that the manual prints, as they are printed, with only the inbox moved. */
@Slow
class PrintedRecipesTest extends RouteTest {
    @TempDir
    Path folder;

    private String block(String page, String heading, String language) throws IOException {
        return Printed.block(page.equals("README.md") ? page : "docs/" + page, heading, language)
                .replace("file:inbox", "file:" + folder.resolve("inbox"));
    }

    private void start(String page, String heading) throws Exception {
        context.addRoutes(Printed.routes(Printed.compileRoutes(folder, block(page, heading, "java")), "Routes"));
    }

    /** Tables of one column under their printed names, in the lock table's database. */
    private void createTables(String... names) {
        for (String name : names) {
            sql("CREATE TABLE {db}." + name + " (day Date) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY day");
            db.closing(() -> sql("DROP TABLE {db}." + name));
        }
    }

    private String sql(String statement) {
        return db.server.query(statement.replace("{db}", db.database));
    }

    private List<String> days(String table) {
        return sql("SELECT day FROM {db}." + table + " ORDER BY day").lines().toList();
    }

    private Path january(String days) throws IOException {
        return Files.writeString(
                Files.createDirectories(folder.resolve("inbox")).resolve("2025-01.csv"), "day\n" + days);
    }

    /** A route that records which locks are held when it is called. */
    private void recording(String uri) throws Exception {
        routes(r -> r.from(uri)
                .process(exchange -> steps.add(rival.list("*").stream()
                        .map(info -> info.name().replaceFirst("^inbox:.*", "a file"))
                        .distinct()
                        .collect(Collectors.joining(" ")))));
    }

    private void dropFile() throws IOException {
        Files.move(
                Files.writeString(folder.resolve("new"), "x"),
                Files.createDirectories(folder.resolve("inbox")).resolve("2025-01.csv"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"yaml", "xml"})
    void theSharedInboxInEveryDsl(String dsl) throws Exception {
        recording("direct:reloadPartition");
        dropFile();
        Main main = new Main();
        db.closing(main::stop);
        main.bind(ClickHouseLockComponent.SCHEME, db.component(db.server.url()));
        main.configure()
                .withRoutesIncludePattern("file:"
                        + Files.writeString(folder.resolve("routes." + dsl), block("routes.md", "YAML and XML", dsl)))
                .addLambdaRouteBuilder(
                        r -> r.from("direct:reloadPartition").process(exchange -> send("direct:reloadPartition")));
        main.start();
        await().until(() -> !steps.isEmpty());
        assertThat(steps).containsExactly("a file sales:2025-01");
    }

    @ParameterizedTest
    @CsvSource({"recipes.md,'Other work, once for each file',a file", "threads.md,Files load one at a time,sales"})
    void aFileIsLoadedUnderItsLock(String page, String heading, String held) throws Exception {
        recording("direct:load");
        dropFile();
        start(page, heading);
        await().until(() -> !steps.isEmpty());
        assertThat(steps).containsExactly(held);
    }

    @ParameterizedTest
    @CsvSource({
        "'Many loaders, one swap',direct:events,direct:append,events",
        "'Many loaders, one swap',direct:nightly,direct:swap,events",
        "Three heavy queries at a time,direct:report,direct:query,heavy",
        "Several months at once,direct:restate,direct:reloadMonths,sales:2025-01 sales:2025-02"
    })
    void aSegmentRunsUnderItsLocks(String heading, String from, String to, String held) throws Exception {
        recording(to);
        start("recipes.md", heading);
        template.sendBodyAndHeader(from, "", "months", "2025-02, 2025-01");
        assertThat(steps).containsExactly(held);
    }

    @Test
    void aFileThatKeepsFailingIsSetAsideButNotForAnOutage() throws Exception {
        Path failed = folder.resolve("failed");
        routes(r -> r.from("direct:work")
                .errorHandler(r.noErrorHandler())
                .process(step("tried"))
                .process(RouteTest::fail));
        String printed =
                block("recipes.md", "Set aside what keeps failing", "java").replace("file:failed", "file:" + failed);
        context.addRoutes(Printed.routes(Printed.compileRoutes(folder, printed), "Routes"));
        NotifyBuilder attempts = new NotifyBuilder(context).whenFailed(1).create();
        proxy.cut();
        dropFile();

        await().atMost(Duration.ofSeconds(60)).until(() -> attempts.matches() || Files.exists(failed));
        assertThat(failed).doesNotExist();
        assertThat(steps).isEmpty();

        proxy.heal();
        await().until(() -> Files.exists(failed) && Files.notExists(folder.resolve("inbox/2025-01.csv")));
        assertThat(steps).hasSize(4).containsOnly("tried locked");
        assertThat(failed).isDirectoryRecursivelyContaining("glob:**/failed/*/2025-01.csv");
    }

    @Test
    void theReadmesPolicyLocksItsMonth() throws Exception {
        recording("direct:rebuildMonth");
        start("README.md", "camel-clickhouse-lock");
        template.sendBodyAndHeader("direct:rollup", "", "month", "2025-01");
        assertThat(steps).containsExactly("sales:2025-01");
    }

    @Test
    void theReadmesFirstProgramTakesItsLock() throws Exception {
        context.addRoutes(
                Printed.routes(Printed.compile(folder, "App", block("README.md", "A first program", "java")), "App"));
        NotifyBuilder locked = new NotifyBuilder(context)
                .whenAnyDoneMatches(exchange -> exchange.getException() == null
                        && exchange.getIn().getHeader(ClickHouseLockHeaders.TOKEN) != null)
                .create();
        await().until(locked::matches);
    }

    @Test
    void aFileReplacesItsMonthAndACorrectionReplacesItAgain() throws Exception {
        createTables("sales");
        sql("INSERT INTO {db}.sales SELECT arrayJoin(['2025-01-09', '2025-02-09'])");
        start("recipes.md", "Swap in a partition");
        for (String day : List.of("2025-01-01", "2025-01-02")) {
            template.sendBody("direct:months", january(day).toFile());
            assertThat(days("sales")).containsExactly(day, "2025-02-09");
        }
    }

    @Test
    void aTableIsRebuiltOnceForEachRun() throws Exception {
        createTables("sales", "daily");
        sql("ALTER TABLE {db}.daily ADD COLUMN sold UInt64");
        start("recipes.md", "Rebuild a table");
        List<String> sold = new ArrayList<>();
        for (String run : List.of("monday", "monday", "tuesday")) {
            sql("INSERT INTO {db}.sales SELECT '2025-01-09'");
            template.sendBodyAndHeader("direct:rebuild", "", "run", run);
            sold.add(sql("SELECT sold FROM {db}.daily"));
        }
        assertThat(sold).containsExactly("1", "1", "3");
    }

    @Test
    void aRedeliveredBatchIsSkipped() throws Exception {
        createTables("sales");
        start("recipes.md", "Append a batch");
        for (String id : List.of("a", "a", "b")) {
            template.sendBodyAndHeader("direct:batch", "{\"day\":\"2025-01-09\"}", "batchId", id);
        }
        assertThat(days("sales")).hasSize(2);
    }

    @Test
    void plainJavaLoadsAFile() throws Exception {
        String database = db.server.createDatabase();
        sql("CREATE TABLE " + database + ".sales (day Date) ENGINE = MergeTree ORDER BY day");
        String program = block("outside-camel.md", "Loading", "java")
                .replace("http://localhost:8123/etl", db.server.serverUrl(database))
                .replace("inbox/2025-01.csv", january("2025-01-09").toString());
        Printed.routes(Printed.compileRoutes(folder, program), "Routes").configure();
        assertThat(sql("SELECT day FROM " + database + ".sales")).isEqualTo("2025-01-09");
    }

    @Test
    void theShellLoadsFilesAndStandardInput() throws Exception {
        createTables("sales");
        january("2025-01-09");
        Files.writeString(folder.resolve("export.txt"), "{\"day\":\"2025-01-10\"}");
        String tool = "\"$JAVA\" -XX:TieredStopAtLevel=1 " + io.github.clickhouselock.cli.Main.class.getName();
        ProcessBuilder shell = new ProcessBuilder(
                        "sh",
                        "-ec",
                        block("command-line.md", "Load files", "sh").replace("bin/clickhouse-lock", tool))
                .directory(folder.toFile())
                .redirectErrorStream(true);
        shell.environment()
                .putAll(Map.of(
                        "JAVA",
                                Path.of(System.getProperty("java.home"), "bin", "java")
                                        .toString(),
                        "CLASSPATH", Classpaths.withoutCamel(),
                        "CLICKHOUSE_URL", db.server.serverUrl(db.database),
                        "CLICKHOUSE_LOCK_TABLE", db.table));
        Process process = shell.start();
        String output = new String(process.getInputStream().readAllBytes(), UTF_8);

        assertThat(process.waitFor()).as(output).isZero();
        assertThat(output).contains("inbox/2025-01.csv: loaded 1 rows", "export-17");
        assertThat(days("sales")).containsExactly("2025-01-09", "2025-01-10");
    }

    @Test
    void theWatermarkAdvancesAndAWindowThatIsInAlreadyIsNotDoubled() throws Exception {
        createTables("source", "orders");
        sql("INSERT INTO {db}.source SELECT toDate('2025-01-01') + number FROM numbers(2)");
        // What a run leaves that crashed before it wrote its watermark.
        template.sendBody(
                "clickhouse-lock:orders?operation=load&query=true&loadId=2025-01-01",
                "SELECT * FROM source WHERE day = '2025-01-01'");
        start("loading.md", "An incremental load");
        await().until(() -> days("orders").contains("2025-01-02"));
        context.stop();
        assertThat(days("orders")).containsExactly("2025-01-01", "2025-01-02");
    }

    @Test
    void aGuardedWriteRunsThroughJdbcAndFailsOnceTheLockIsForced() throws Exception {
        String warehouse = db.server.createDatabase();
        for (String table : List.of("sales", "staging")) {
            db.server.query("CREATE TABLE " + warehouse + "." + table
                    + " (day Date) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY day");
        }
        db.server.query("INSERT INTO " + warehouse + ".sales SELECT '2025-01-09'");
        db.server.query("INSERT INTO " + warehouse + ".staging SELECT toDate('2025-01-01') + number FROM numbers(2)");
        Properties login = new Properties();
        login.putAll(Map.of("user", db.server.username(), "password", db.server.password()));
        AtomicBoolean force = new AtomicBoolean();
        context.getRegistry()
                .bind("clickhouse", new DataSourceImpl("jdbc:clickhouse:" + db.server.url() + "/" + warehouse, login) {
                    @Override
                    public Connection getConnection() throws SQLException {
                        if (force.get()) {
                            rival.forceRelease("sales:202501");
                        }
                        return super.getConnection();
                    }
                });
        start("recipes.md", "Writes that ClickHouse fences");
        template.sendBodyAndHeader("direct:publish", "", "month", "202501");
        force.set(true);
        assertThatThrownBy(() -> template.sendBodyAndHeader("direct:publish", "", "month", "202501"))
                .hasStackTraceContaining("the lease is gone");
        assertThat(db.server.query("SELECT count() FROM " + warehouse + ".sales"))
                .isEqualTo("3");
    }
}
