package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Also what does not depend on the protocol. */
class QueueLoaderTest extends LoaderContract {
    @ParameterizedTest
    @ValueSource(strings = {"", "PARTITION BY kind", "PARTITION BY (toLowCardinality(kind), day, n % 2)"})
    void everyModeWorksWithAnyPartitionKey(String key) throws Exception {
        tables.with(EVENTS.replace("PARTITION BY toYYYYMM(day)", key));
        append("a.csv", 0, 4);
        append("b.csv", 4, 6);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6));

        loader.load(into("events").withMode(LoadMode.REPLACE_PARTITIONS), csv("c.csv", events(6, 8)));
        assertThat(tables.numbers("events")).isEqualTo(range(6, 8));
        loader.load(into("events").withMode(LoadMode.REPLACE_TABLE), csv("d.csv", events(8, 9)));
        assertThat(tables.numbers("events")).containsExactly(8);
    }

    @Test
    void aQueryIsLoadedOnceAndAWrongOneIsRejected() throws Exception {
        tables.with(EVENTS, "CREATE TABLE {t}source ENGINE = Memory AS SELECT number AS n FROM numbers(3)");
        LoadBody window = LoadBody.query("SELECT n, today(), '?' FROM " + tables.name("source") + " -- all\n;");

        assertThat(loader.load(into("events").withId("w1"), window).rows()).isEqualTo(3);
        assertThat(loader.load(into("events").withId("w1"), window).skipped()).isTrue();
        assertThatThrownBy(() -> loader.load(into("events").withId("w2"), LoadBody.query("SELEC 1")))
                .isInstanceOf(LoadRejectedException.class);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 3));
    }

    @Test
    void anUploadHoldsNoLockOfTheTableAndOutlastsTheRequestTimeout() throws Exception {
        tables.with(EVENTS);
        FaultProxy proxy = db.proxy();
        Loader impatient = db.closing(new Loader(db.closing(
                db.builder(proxy.url()).requestTimeout(Duration.ofSeconds(1)).build())));
        var rest = new CompletableFuture<InputStream>();
        InputStream slow =
                new SequenceInputStream(new ByteArrayInputStream(events(0, 2).getBytes(UTF_8)), new InputStream() {
                    @Override
                    public int read() throws IOException {
                        return rest.join().read();
                    }

                    @Override
                    public int read(byte[] chunk, int offset, int most) throws IOException {
                        return rest.join().read(chunk, offset, most);
                    }
                });
        var upload = inBackground(
                () -> impatient.load(into("events"), LoadBody.stream(slow).named("slow.csv")));
        var query = inBackground(
                () -> impatient.load(into("events").withId("q"), LoadBody.query("SELECT 5 + sleep(2.5), today(), ''")));
        await().until(() -> ledger().stream().anyMatch(load -> load.id().equals("slow.csv")));

        append("quick.csv", 3, 5);
        Fixture.get(query);
        loader.cleanup("*");
        rest.complete(new ByteArrayInputStream("2,2025-01-01,x".getBytes(UTF_8)));

        assertThat(Fixture.get(upload).rows()).isEqualTo(3);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6));
    }

    @Test
    void aHolderOfTheTablesLockKeepsLoadsOutUnderEitherSpellingAndMayLoadItself() throws Exception {
        tables.with(EVENTS);
        try (Lease held = client.acquire(db.request(tables.name("events")))) {
            LoadRequest qualified =
                    LoadRequest.into(db.database + "." + tables.name("events")).withTimeout(Duration.ZERO);
            assertThatThrownBy(() -> loader.load(qualified, csv("a.csv", events(0, 2))))
                    .isInstanceOf(LockTimeoutException.class);
            assertThat(tables.count("events")).isZero();

            loader.load(qualified, csv("a.csv", events(0, 2)), held);
        }
        assertThat(append("a.csv", 0, 2).skipped()).isTrue();
    }

    @Test
    void aFileThatChangesWhileItIsReadIsNeitherLoadedNorRejected(@TempDir Path folder) throws Exception {
        tables.with(EVENTS);
        Path file = Files.writeString(folder.resolve("a.csv"), events(0, 3) + "3,20");
        FaultProxy proxy = db.proxy();
        for (String more : List.of("25-01-01,x\n", "4,2025-01-01,x\n")) {
            Gate uploaded = proxy.holdReply(sql -> sql.contains("FORMAT CSV"));
            var load = inBackground(() -> loaderBehind(proxy).load(into("events"), LoadBody.file(file)));
            uploaded.awaitArrival();
            Files.writeString(file, more, StandardOpenOption.APPEND);
            uploaded.open();
            assertThatThrownBy(load::join)
                    .hasCauseInstanceOf(LockStoreException.class)
                    .hasMessageContaining("changed while it was read");
        }

        assertThat(ledger()).isEmpty();
        assertThat(loader.load(into("events"), LoadBody.file(file)).rows()).isEqualTo(5);
    }

    @Test
    void idsAndNamesStayText() throws Exception {
        String odd = tables.name("it's {a:b} ?;\\ -- ü");
        String database = db.server.createDatabase();
        String table = database + "." + Sql.identifier(odd + ".x");
        tables.with(
                "CREATE TABLE " + table + " (" + Sql.identifier(odd) + " UInt8) ENGINE = MergeTree ORDER BY ()",
                "CREATE MATERIALIZED VIEW " + database + "." + tables.name("v")
                        + " ENGINE = MergeTree ORDER BY () AS SELECT 'FROM a.b' AS s FROM " + table);
        String name = database + ".`" + odd + ".x`";
        LoadRequest request = LoadRequest.into(name).withId(odd + "\n=#!");

        assertThat(loader.load(request, csv("a.csv", '"' + odd + "\"\n7\n")).rows())
                .isEqualTo(1);
        assertThat(loader.load(request, csv("a.csv", '"' + odd + "\"\n7\n")).skipped())
                .isTrue();
        assertThat(loader.list(name, tables.name("it's")))
                .extracting(LoadRecord::id)
                .containsExactly(odd + "\n=#!");
        assertThat(tables.sql("SELECT * FROM " + table + ", " + database + "." + tables.name("v")))
                .isEqualTo("7\tFROM a.b");
    }

    @Test
    void viewsBehindANullTargetFollowAndSoDoesOneThatIsAddedLater() throws Exception {
        tables.with("CREATE TABLE {t}events (n UInt32, day Date, kind String) ENGINE = Null")
                .withViews();
        assertThat(append("a.csv", 0, 4).rows()).isEqualTo(4);
        tables.with(
                "CREATE MATERIALIZED VIEW {t}more TO {t}copy AS WITH src AS (SELECT {t}events.n + 100 AS m FROM {t}events) SELECT m AS n FROM src");

        append("b.csv", 4, 5);

        assertThat(tables.numbers("copy")).containsExactly(0, 1, 2, 3, 4, 104);
        assertThat(tables.sql("SELECT sum(c) FROM {t}total")).isEqualTo("6");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "REPLACE_PARTITIONS | ENGINE = MergeTree ORDER BY n AS SELECT n FROM {t}events | cannot take the old rows out",
                "APPEND | ENGINE = Memory AS SELECT n FROM {t}events | Memory table",
                "APPEND | ENGINE = MergeTree ORDER BY n AS SELECT n FROM {t}events WHERE n IN (SELECT n FROM {t}events) | exactly one FROM"
            })
    void aViewThatCannotBeKeptInStepRefusesTheLoadBeforeAnyUpload(LoadMode mode, String view, String reason)
            throws Exception {
        tables.with(EVENTS, "CREATE MATERIALIZED VIEW {t}view " + view);
        FaultProxy proxy = db.proxy();
        LoadRequest request = into("events").withMode(mode);

        assertThatThrownBy(() -> loaderBehind(proxy).load(request, csv("a.csv", events(0, 2))))
                .isInstanceOf(LockStoreException.class)
                .hasMessageContainingAll(tables.name("view"), reason, "ignoreViews");
        assertThat(proxy.statements()).noneMatch(sql -> sql.contains("_staged"));
        assertThat(loader.load(request.withIgnoreViews(true), csv("a.csv", events(0, 2)))
                        .rows())
                .isEqualTo(2);
    }

    @Test
    void whatCannotWorkIsRefusedByName() throws Exception {
        assertThatThrownBy(() -> append("a.csv", 0, 1)).hasMessageContaining("does not exist");
        tables.with("CREATE TABLE {t}events (n UInt32) ENGINE = Log");
        assertThatThrownBy(() -> append("a.csv", 0, 1))
                .hasMessageContainingAll("is a Log table", "MergeTree table of any kind");
        assertThatThrownBy(() -> new Loader(db.closing(
                        db.builder(db.server.url()).protocol(Protocol.CLASSIC).build())))
                .hasMessageContaining("classic");
        assertThatThrownBy(() -> new Loader(db.closing(db.builder("memory:x").build())))
                .hasMessageContaining("memory:");
        assertThatThrownBy(() -> into("events").withSetting("async_insert", "1"))
                .hasMessageContaining("cannot be changed");

        tables.with("DROP TABLE {t}events", EVENTS.replace("toYYYYMM(day)", "n"));
        assertThatThrownBy(() -> loader.load(into("events").withSetting("database", "x"), csv("a.csv", "")))
                .hasMessageContaining("has no setting database");
        assertThatThrownBy(() -> loader.load(into("events").withFormat("Nope"), csv("a.csv", "x")))
                .hasMessageContaining("cannot read the format 'Nope'");
        assertThatThrownBy(() -> append("a.csv", 0, 101))
                .isInstanceOf(LoadRejectedException.class)
                .hasMessageContaining("max_partitions_per_insert_block");
        assertThat(tables.count("events")).isZero();
    }

    @Test
    void aTableThatIsNotOursIsNeverDropped() throws Exception {
        tables.with(EVENTS);
        String lookalike = db.table + "_load_"
                + Text.sha256(new TableName(db.database, tables.name("events")).sql())
                        .substring(0, 12) + "_0123456789abcdef_staged";
        tables.with("CREATE TABLE " + db.database + "." + lookalike + " (n UInt8) ENGINE = Log");

        append("a.csv", 0, 1);
        loader.cleanup("*");

        assertThat(tables.leftovers()).containsExactly(lookalike);
        tables.with("DROP TABLE " + db.database + "." + lookalike);
    }
}
