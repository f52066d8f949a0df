package io.github.clickhouselock.load;

import static io.github.clickhouselock.load.LoadFixture.csv;
import static io.github.clickhouselock.load.LoadFixture.inBackground;
import static io.github.clickhouselock.load.ReplicaFixture.EVENTS;
import static io.github.clickhouselock.load.ReplicaFixture.NO_WINDOW;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.ReplicaFixture.Node;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.migration.Migration;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.NeedsReplicas;
import io.github.clickhouselock.support.ServerUsers;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.ByteArrayInputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Loads into replicated tables while nothing fails, and what is refused. */
@NeedsReplicas
class ReplicaLoadTest {
    private ReplicaFixture site;

    @AfterEach
    void close() {
        site.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void nodesOnDifferentReplicasLoadEachFileOnceWithItsViewAndItsBadRows(boolean inReplicatedDatabase)
            throws Exception {
        site = new ReplicaFixture(inReplicatedDatabase).withEvents(true, "");
        Node first = site.node("first", site.a.url());
        Node second = site.node("second", site.c.url(), site.b.url());
        LoadRequest mapped = EVENTS.withMaxBadRows(1).withColumn("kind", "_load_id");
        LoadBody file = csv("a.csv", "n,day\n0,15.01.2025\nbad,15.01.2025\n1,15.02.2025\n");

        var race = inBackground(() -> first.load(mapped, file));
        assertThat(List.of(second.load(mapped, file), race.get()))
                .containsExactlyInAnyOrder(new LoadResult(false, 2, 1), new LoadResult(true, 0));
        // Equal rows under another id are another load.
        first.append("b.csv", 2, 4);
        second.append("c.csv", 2, 4);

        site.assertRows("", List.of(0, 1, 2, 2, 3, 3), true);
        assertThat(second.append("b.csv", 2, 4).skipped()).isTrue();
        assertThatThrownBy(() -> first.append("c.csv", 5, 6)).isInstanceOf(LoadRejectedException.class);
        assertThat(site.sql(site.b, "SELECT DISTINCT kind FROM {d}.events WHERE n < 2"))
                .isEqualTo("a.csv");
        assertThat(first.loader().check(mapped, file)).hasSize(1);
        assertThat(site.operator().loader().list("events", ""))
                .extracting(LoadRecord::id)
                .contains("a.csv", "b.csv", "c.csv");
        assertThat(site.operator().loader().latest("*", 10))
                .filteredOn(load -> load.outcome() == LoadRecord.Outcome.LOADED)
                .hasSize(3);
        second.load(mapped.withId("again"), file);
        site.sql(site.b, "SYSTEM SYNC REPLICA {d}.camel_lock_rejects");
        assertThat(site.sql(site.b, "SELECT id, value FROM {d}.camel_lock_rejects ORDER BY id"))
                .isEqualTo("a.csv\tbad\nagain\tbad");
        site.assertNothingIsLeft("");
        assertThat(inReplicatedDatabase ? List.of() : site.stagingPaths()).isEmpty();
    }

    @Test
    void aSecondReplicaJoinsALongUploadBeforeItBeginsAndKeepsNothingOfOneThatFails() throws Exception {
        site = new ReplicaFixture(false).withEvents(true, "");
        FaultProxy home = site.proxy(site.a);
        Node node = site.node("node", home.url(), site.b.url());
        Function<String, LoadBody> stream = text ->
                LoadBody.stream(new ByteArrayInputStream(text.getBytes(UTF_8))).named("a.csv");
        ReplicaFixture.prefer(home);

        assertThatThrownBy(() -> node.load(EVENTS, stream.apply(events(0, 2) + "bad,2025-01-01,x\n")))
                .isInstanceOf(LoadRejectedException.class);
        site.assertNothingIsLeft("");

        Gate upload = home.holdRequest(sql -> sql.contains(" FORMAT CSV"));
        var load = inBackground(() -> node.load(EVENTS, stream.apply(events(0, 4))));
        upload.awaitArrival();
        assertThat(
                        site.sql(
                                site.b,
                                "SELECT count() FROM system.replicas WHERE database = '{d}' AND startsWith(table, 'camel_lock_load_')"))
                .isEqualTo("1");
        upload.open();

        assertThat(load.get().rows()).isEqualTo(4);
        site.assertRows("", range(0, 4), true);
        site.assertNothingIsLeft("");
        assertThat(site.stagingPaths()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aReplacementOfSeveralFilesWorksOnAnEngineWithArgumentsAndATruncateIsNoticed(boolean inReplicatedDatabase)
            throws Exception {
        site = new ReplicaFixture(inReplicatedDatabase);
        site.create(
                "CREATE TABLE {d}.events (n UInt32, day Date, kind String) ENGINE = ReplicatedReplacingMergeTree(day)"
                        + " PARTITION BY toYYYYMM(day) ORDER BY n SETTINGS " + NO_WINDOW);
        Node first = site.node("first", site.a.url());
        Node second = site.node("second", site.b.url(), site.c.url());
        site.sql(site.c, "INSERT INTO {d}.events VALUES (100, '2025-01-01', ''), (101, '2024-12-01', '')");
        LoadRequest months = EVENTS.withMode(LoadMode.REPLACE_PARTITIONS);
        List<LoadBody> files = List.of(csv("a.csv", events(0, 2)), csv("b.csv", events(2, 4)));

        first.loader().replace(months, files);
        site.assertRows("", List.of(0, 1, 2, 3, 101), false);
        assertThat(second.loader().replace(months, files)).allMatch(LoadResult::skipped);
        second.load(EVENTS.withMode(LoadMode.REPLACE_TABLE), csv("c.csv", events(4, 5)));
        site.assertRows("", List.of(4), false);

        first.append("d.csv", 5, 6);
        site.sql(site.c, "TRUNCATE TABLE {d}.events");
        site.sql(site.c, "INSERT INTO {d}.events VALUES (100, '2025-01-01', '')");
        assertThatThrownBy(() -> second.append("d.csv", 5, 6))
                .isInstanceOf(LoadInDoubtException.class)
                .hasMessageContaining("emptied");
        assertThat(first.loader().forget("events", "d.csv")).isTrue();
        second.append("d.csv", 5, 6);
        site.assertRows("", List.of(5, 100), false);
        site.assertNothingIsLeft("");
    }

    @Test
    void aTableThatWasEmptiedBehindALaggingReplicaOrMadeAnewUnderItsOldPathIsNotSkippedInto() throws Exception {
        site = new ReplicaFixture(false).withEvents(false, "");
        Node node = site.node("node", site.b.url());
        node.append("a.csv", 0, 1);
        site.sql(site.b, "SYSTEM STOP REPLICATION QUEUES {d}.events");
        site.sql(site.a, "TRUNCATE TABLE {d}.events");
        assertThatThrownBy(() -> node.append("a.csv", 0, 1)).hasMessageContaining("is behind");

        site.cluster.servers().forEach(server -> site.sql(server, "DROP TABLE {d}.events SYNC"));
        site.withEvents(false, "");
        site.sql(site.a, "INSERT INTO {d}.events VALUES (100, '2025-01-01', '')");
        site.assertRows("", List.of(100), false);
        assertThatThrownBy(() -> node.append("a.csv", 0, 1)).hasMessageContaining("emptied or made anew");
    }

    @Test
    void aReplicaThatLacksSomeOfTheLedgerDoesNotAnswer() throws Exception {
        site = new ReplicaFixture(true).withEvents(false, "");
        FaultProxy link = site.proxy(site.c);
        Node lagging = site.node("lagging", link.url());
        lagging.append("first.csv", 0, 1);
        site.sql(site.c, "SYSTEM STOP FETCHES {d}.camel_lock_cluster_loads");
        site.node("other", site.a.url(), site.b.url()).append("a.csv", 1, 3);

        link.clearStatements();
        var again = inBackground(() -> lagging.append("a.csv", 1, 3));
        await().until(() -> link.statements().stream()
                        .filter(sql -> sql.contains("uniqExact"))
                        .count()
                > 2);
        assertThat(again).isNotDone();
        site.sql(site.c, "SYSTEM START FETCHES {d}.camel_lock_cluster_loads");

        assertThat(Fixture.get(again).skipped()).isTrue();
        site.assertRows("", range(0, 3), false);
    }

    @Test
    void aLoadIsCommittedOnceTwoReplicasHaveItsPartsAndEndsOnceTwoHaveItsRows() throws Exception {
        site = new ReplicaFixture(false).withEvents(false, "");
        FaultProxy home = site.proxy(site.a);
        FaultProxy peer = site.proxy(site.b);
        Node node = site.node("node", home.url(), peer.url());
        Gate joining = peer.holdRequest(sql -> sql.startsWith("CREATE") && sql.contains("_rt0"));
        var load = inBackground(() -> node.append("a.csv", 0, 4));
        String staging = joining.awaitArrival().split(" ", -1)[5];
        assertThat(site.sql(site.a, "SELECT head FROM {d}.camel_lock_commits WHERE manifest != ''"))
                .isEqualTo("staged");
        site.sql(site.b, "SYSTEM STOP REPLICATION QUEUES {d}.events");
        Gate commit = home.holdRequest(sql -> sql.contains("manifest = "));
        joining.open();
        commit.awaitArrival();
        assertThat(site.sql(site.b, "SELECT count() FROM " + staging)).isEqualTo("4");
        assertThat(site.stagingPaths()).hasSize(1);

        peer.clearStatements();
        commit.open();
        await().until(() ->
                peer.statements().stream().filter(sql -> sql.contains("PULL")).count() > 2);
        assertThat(load).isNotDone();
        site.sql(site.b, "SYSTEM START REPLICATION QUEUES {d}.events");

        Fixture.get(load);
        assertThat(site.numbers(site.b)).isEqualTo(range(0, 4));
    }

    @Test
    void aNodeThatNamesOneReplicaOfAReplicatedDatabaseCommitsOnceAnotherHasItsParts() throws Exception {
        site = new ReplicaFixture(true).withEvents(false, "");
        FaultProxy home = site.proxy(site.a);
        Node node = site.node("node", home.url());
        Gate upload = home.holdRequest(sql -> sql.contains("FORMAT CSV"));
        var load = inBackground(() -> node.append("a.csv", 0, 1));
        upload.awaitArrival();
        String staging = "{d}."
                + site.leftovers().stream()
                        .filter(name -> name.endsWith("_rt0"))
                        .findFirst()
                        .orElseThrow();
        for (LocalClickHouse other : List.of(site.b, site.c)) {
            await().ignoreExceptions()
                    .until(() ->
                            site.sql(other, "SELECT count() FROM " + staging).equals("0"));
            site.sql(other, "SYSTEM STOP FETCHES " + staging);
        }
        upload.open();

        await().until(() -> site.sql(site.a, "SELECT count() FROM " + staging).equals("1"));
        assertThat(site.sql(site.a, "SELECT count() FROM system.processes WHERE query_kind = 'Insert'"))
                .isEqualTo("1");
        site.sql(site.c, "SYSTEM START FETCHES " + staging);

        assertThat(Fixture.get(load).rows()).isEqualTo(1);
        site.assertRows("", List.of(0), false);
    }

    @Test
    void aTableThatBecomesAReplicatedOneKeepsItsLedger() throws Exception {
        site = new ReplicaFixture(false);
        site.sql(
                site.a,
                "CREATE TABLE {d}.events (n UInt32, day Date, kind String) ENGINE = MergeTree PARTITION BY toYYYYMM(day) ORDER BY n");
        try (LockClient old = site.db
                        .builder(site.a.url())
                        .table("old_lock")
                        .protocol(Protocol.QUEUE)
                        .build();
                Loader loader = new Loader(old)) {
            loader.load(EVENTS, csv("a.csv", events(0, 2)));
            Migration.run(old, site.db.table, Protocol.KEEPER);
        }
        Node first = site.node("first", site.a.url());
        site.sql(site.a, "RENAME TABLE {d}.events TO {d}.before");
        site.withEvents(false, "");
        site.sql(site.a, "ALTER TABLE {d}.events ATTACH PARTITION ALL FROM {d}.before");
        Node second = site.node("second", site.b.url());

        assertThatThrownBy(() -> second.append("a.csv", 0, 2))
                .hasMessageContaining("Load one file with that server in serverUrl");
        assertThat(first.append("a.csv", 0, 2).skipped()).isTrue();
        assertThat(second.append("a.csv", 0, 2).skipped()).isTrue();
        second.append("b.csv", 2, 3);

        site.assertRows("", range(0, 3), false);
        assertThatThrownBy(() -> Migration.run(first.client(), "next_lock", Protocol.KEEPER))
                .hasMessageContaining("their ledger cannot be moved");
    }

    @Test
    void whatCannotBeExactIsRefusedBeforeTheUploadWithItsFix() throws Exception {
        site = new ReplicaFixture(false).withEvents(false, "");
        try (LockClient alone = site.db
                        .builder(site.a.url())
                        .table("alone")
                        .protocol(Protocol.QUEUE)
                        .build();
                Loader loader = new Loader(alone)) {
            assertThatThrownBy(() -> loader.load(EVENTS, csv("a.csv", events(0, 1))))
                    .hasMessageContainingAll("a lock that every server can check", "--to-protocol keeper");
        }

        FaultProxy balancer = site.proxy(site.a);
        Node behindIt = site.node("behind", balancer.url());
        site.operator().append("first.csv", 0, 1);
        balancer.balance(List.of(site.a.url(), site.b.url()));
        assertThatThrownBy(() -> behindIt.append("a.csv", 1, 2))
                .hasMessageContaining("Name each replica by its own address");

        site.create("CREATE TABLE {d}.own (n UInt32) ENGINE = MergeTree ORDER BY n");
        site.create("CREATE MATERIALIZED VIEW {d}.to_own TO {d}.own AS SELECT n FROM {d}.events");
        assertThatThrownBy(() -> site.operator().append("a.csv", 1, 2))
                .hasMessageContainingAll("to_own", "not a replicated one", "ignoreViews");

        FaultProxy cloud = site.proxy(site.a);
        cloud.rewrite(
                sql -> sql.replace("SELECT engine FROM system.tables", "SELECT 'SharedMergeTree' FROM system.tables")
                        .replace(", engine, create_table_query", ", 'SharedMergeTree', create_table_query"));
        assertThatThrownBy(() -> site.node("cloud", cloud.url()).append("a.csv", 1, 2))
                .hasMessageContaining("is a SharedMergeTree table");
        site.assertRows("", List.of(0), false);
    }

    @Test
    void anUploadThatAProxyTakesToAnotherReplicaLoadsNothing() throws Exception {
        site = new ReplicaFixture(true).withEvents(false, "");
        FaultProxy proxy = site.proxy(site.a);
        Node node = site.node("node", proxy.url(), site.c.url());
        Gate upload = proxy.holdRequest(sql -> sql.contains("FORMAT CSV"));
        var load = inBackground(() -> node.append("a.csv", 0, 2));
        upload.awaitArrival();
        proxy.rewrite(sql -> {
            proxy.target((sql.contains("FORMAT CSV") ? site.b : site.a).url());
            return sql;
        });
        upload.open();

        assertThatThrownBy(load::join).hasMessageContaining("SESSION_NOT_FOUND");
        proxy.rewrite(sql -> sql);
        proxy.target(site.a.url());
        assertThat(node.append("a.csv", 0, 2).rows()).isEqualTo(2);
        site.assertRows("", range(0, 2), false);
    }

    @Test
    void theDocumentedGrantsAreEnoughAndAMissingOneIsNamed() throws Exception {
        site = new ReplicaFixture(false).withEvents(true, "");
        site.node("first to take part", site.c.url()).client().check();
        String page = Files.readString(Path.of("docs", "replicas.md"));
        List<String> grants = page.lines()
                .filter(line -> line.startsWith("GRANT"))
                .flatMap(line ->
                        Stream.of("events", "total", "counts").map(table -> line.replace("etl.events", "etl." + table)))
                .map(line -> "<query>" + line.substring(0, line.indexOf(" TO ")).replace("etl.", site.db.database + ".")
                        + "</query>")
                .distinct()
                .toList();
        String user = "<%1$s><password/><networks><ip>127.0.0.0/8</ip></networks><grants>%2$s</grants></%1$s>";
        ServerUsers.install(
                site.c,
                "",
                user.formatted("loader", String.join("", grants))
                        + user.formatted("lacking", String.join("", grants).replace(", SYSTEM SYNC REPLICA", "")));
        site.awaitWritable();
        Function<String, Loader> as = name -> site.db.closing(new Loader(
                site.db.closing(site.db.builder(site.c.url()).username(name).build())));
        LoadBody file = csv("a.csv", events(0, 2) + "bad,2025-01-01,x\n");

        assertThatThrownBy(() -> as.apply("lacking").load(EVENTS, file))
                .hasMessageContaining("GRANT SYSTEM SYNC REPLICA ON");
        Loader loader = as.apply("loader");
        assertThat(loader.load(EVENTS.withMaxBadRows(1), file).badRows()).isEqualTo(1);
        site.assertRows("", range(0, 2), true);
        loader.load(EVENTS.withMode(LoadMode.REPLACE_TABLE).withIgnoreViews(true), csv("b.csv", events(2, 3)));
        site.assertRows("", List.of(2), false);
    }

    @Test
    void filesShareACommitAndPositionsAreTheClusters() throws Exception {
        site = new ReplicaFixture(false).withEvents(true, "");
        Node first = site.node("first", site.a.url(), site.b.url());
        Node second = site.node("second", site.c.url());
        LoadBody[] files = {csv("a.csv", events(0, 2)), csv("b.csv", events(2, 4)), csv("c.csv", events(4, 5))};
        IntFunction<List<TopicRecord>> upTo = end -> IntStream.range(5, end)
                .mapToObj(n ->
                        new TopicRecord(new TopicPartition("t", 0), n, 0, (n + ",2025-01-15,x").getBytes(UTF_8), null))
                .toList();

        assertThat(LoadFixture.appendAll(first.loader(), EVENTS, files[0], files[1]))
                .containsExactly("2", "2");
        assertThat(LoadFixture.appendAll(second.loader(), EVENTS, files)).containsExactly("skipped", "skipped", "1");
        first.loader().feeds().loadBatch(EVENTS.withFormat("CSV"), upTo.apply(7), null);
        second.loader().feeds().loadBatch(EVENTS.withFormat("CSV"), upTo.apply(9), null);

        site.assertRows("", range(0, 9), true);
        assertThat(second.loader().feeds().tables()).hasSize(1);
    }
}
