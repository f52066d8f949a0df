package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.clickhouse.jdbc.DataSourceImpl;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.tools.ToolProvider;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.main.Main;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Runs the routes that the manual prints, as they are printed, with only the inbox moved. */
@Slow
class PrintedRecipesTest extends RouteTest {
    @TempDir
    Path folder;

    private String block(String page, String heading, String language) throws IOException {
        String text = Files.readString(Path.of("docs", page));
        assertThat(text).contains("## " + heading);
        Matcher block = Pattern.compile("```" + language + "\\R(.*?)```", Pattern.DOTALL)
                .matcher(text);
        assertThat(block.find(text.indexOf("## " + heading))).isTrue();
        return block.group(1).replace("file:inbox", "file:" + folder.resolve("inbox"));
    }

    private void start(String page, String heading) throws Exception {
        Path source = Files.writeString(folder.resolve("Printed.java"), """
                import io.github.clickhouselock.camel.*;
                public class Printed extends org.apache.camel.builder.RouteBuilder {
                    public void configure() { %s }
                }""".formatted(block(page, heading, "java")));
        assertThat(ToolProvider.getSystemJavaCompiler()
                        .run(
                                null,
                                null,
                                null,
                                "-proc:none",
                                "-cp",
                                System.getProperty("java.class.path"),
                                source.toString()))
                .isZero();
        var loader = db.closing(new URLClassLoader(
                new URL[] {folder.toUri().toURL()}, getClass().getClassLoader()));
        context.addRoutes(loader.loadClass("Printed")
                .asSubclass(RouteBuilder.class)
                .getConstructor()
                .newInstance());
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
    @CsvSource({"loading.md,'One inbox, several nodes',a file", "threads.md,Files load one at a time,sales"})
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
    void theWatermarkAdvances() throws Exception {
        routes(r -> r.from("direct:copyNewRows").process(exchange -> {
            steps.add(String.valueOf(exchange.getIn().getBody()));
            exchange.getIn().setBody(steps.size());
        }));
        start("loading.md", "An incremental load");
        await().until(() -> steps.size() >= 2);
        assertThat(steps).startsWith("null", "1");
    }

    @ParameterizedTest
    @CsvSource({"Writes that ClickHouse fences,direct:publish,3", "Swap in a partition,direct:swap,2"})
    void aGuardedWriteRunsThroughJdbcAndFailsOnceTheLockIsForced(String heading, String from, String rows)
            throws Exception {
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
        start("recipes.md", heading);
        template.sendBodyAndHeader(from, "", "month", "202501");
        force.set(true);
        assertThatThrownBy(() -> template.sendBodyAndHeader(from, "", "month", "202501"))
                .hasStackTraceContaining("the lease is gone");
        assertThat(db.server.query("SELECT count() FROM " + warehouse + ".sales"))
                .isEqualTo(rows);
    }
}
