package io.github.clickhouselock.cli;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warehouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

@Slow
class LoadCommandTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final Warehouse tables = new Warehouse(db).with(EVENTS);
    private final String table = tables.name("events");

    @TempDir
    Path folder;

    private Tool tool(String... args) throws IOException {
        return new Tool(db, Map.of(), args);
    }

    private String file(String name, String text) throws IOException {
        return Files.writeString(folder.resolve(name), text).toString();
    }

    @Test
    void aRejectedFileGives65AfterTheOthersAreLoaded() throws Exception {
        Tool load = tool(
                "load",
                table,
                file("a.csv", events(0, 2)),
                file("bad.csv", events(2, 3) + "x,2025-01-01,a\n"),
                file("b.csv", events(2, 4)));

        assertThat(load.status()).isEqualTo(65);
        assertThat(load.err()).contains("'bad.csv'", "line 3: column 'n'");
        assertThat(load.out().lines()).hasSize(2).allMatch(line -> line.endsWith(": loaded 2 rows"));
        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));
        assertThat(new ObjectMapper()
                        .readTree(tool("loads", "list", table, "--json").result())
                        .findValuesAsText("outcome"))
                .containsExactly("loaded", "loaded", "rejected");
        assertThat(tool("load", table, "--json", folder + "/a.csv").result()).contains("\"outcome\":\"skipped\"");
        assertThat(tool("load", table, folder + "/missing.csv").status()).isEqualTo(66);
    }

    @Test
    void theManualsFileIsCheckedByItsCommandAndLoadedWithItsOptions() throws Exception {
        String page = Files.readString(Path.of("docs", "files.md"));
        Function<String, String> block = language -> page.replaceFirst("(?s).*?```" + language + "\n(.*?)```.*", "$1");
        Path example = Path.of("examples", "supplier-file", "src", "main");
        assertThat(example.resolve("resources/bestellungen.csv")).hasContent(block.apply("csv"));
        assertThat(Files.readString(
                        example.resolve("java/io/github/clickhouselock/examples/supplier/SupplierRoutes.java")))
                .contains(block.apply("java").split("\"", -1)[1]);
        tables.sql(
                "CREATE TABLE {t}orders (id UInt32, day Date, amount Decimal(9, 2), source String) ENGINE = MergeTree ORDER BY id");
        String check = block.apply("sh")
                .strip()
                .replace("clickhouse-lock load orders", "load " + tables.name("orders"))
                .replace("bestellungen.csv", file("bestellungen.csv", block.apply("csv")));

        Tool checked = tool(check.split(" ", -1));
        assertThat(checked.status()).isEqualTo(65);
        assertThat(checked.out().lines())
                .hasSize(2)
                .anyMatch(line -> line.contains("line 7: column 'amount' has 'auf Anfrage'"));
        assertThat(tables.count("orders")).isZero();

        assertThat(tool(check.replace("--check", "--locale de-DE --max-bad-rows 2 --json")
                                .split(" ", -1))
                        .result())
                .contains("\"rows\":3,\"badRows\":2");
        assertThat(tables.sql(block.apply("sql")
                                .replace("etl.camel_lock", db.qualified())
                                .replace("etl.orders", "{t}orders"))
                        .lines())
                .hasSize(2);
    }

    @Test
    void standardInputShowsProgressOnATerminalAndASignalLeavesNothing() throws Exception {
        Tool endless = new Tool(
                db,
                Map.of(),
                command -> Tool.inTerminal(Stream.concat(
                                Stream.of("sh", "-c", "while echo 1,2025-01-01,a; do sleep 0.05; done | \"$@\"", "sh"),
                                command.stream())
                        .toList()),
                "load",
                table,
                "-",
                "--id",
                "x",
                "--format",
                "CSV");
        await().until(() -> endless.out().contains("MB sent"));
        assertThat(tables.leftovers()).hasSize(1);

        endless.descendants().stream()
                .filter(process -> process.info().command().orElse("").endsWith("java"))
                .forEach(ProcessHandle::destroy);

        await().until(() -> tables.leftovers().isEmpty());
        assertThat(tables.count("events")).isZero();
    }

    @Test
    void anOperatorSeesEachTablesStandingAndSeesAndResetsKafkasPositions() throws Exception {
        db.closing(new Loader(db.client("consumer")))
                .feeds()
                .loadBatch(
                        LoadRequest.into(table).withFormat("CSV"),
                        IntStream.range(0, 2)
                                .mapToObj(n -> new TopicRecord(
                                        new TopicPartition("clicks", n),
                                        40 + n,
                                        0,
                                        "1,2025-01-01,x".getBytes(UTF_8),
                                        null))
                                .toList(),
                        null);
        assertThat(tool("load", "missing", file("a.csv", events(0, 1))).status())
                .isEqualTo(69);

        assertThat(tool("loads", "list").result().lines()).hasSize(3).anyMatch(line -> line.contains("does not exist"));
        Tool ofMissing = tool("loads", "list", "missing");
        ofMissing.result();
        assertThat(ofMissing.err()).contains("Its last attempt failed", "does not exist");
        tool("loads", "forget", table, "--topic", "clicks", "--partition", "0").result();
        assertThat(tool("loads", "positions", table, "--json").result())
                .startsWith("[{\"topic\":\"clicks\",\"partition\":1,\"offset\":41,\"rows\":1,");
        assertThat(tool("loads", "forget", table, "--topic", "clicks", "--json").result())
                .contains("\"count\":1");
    }
}
