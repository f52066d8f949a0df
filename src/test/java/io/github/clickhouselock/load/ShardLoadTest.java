package io.github.clickhouselock.load;

import static io.github.clickhouselock.load.LoadFixture.csv;
import static io.github.clickhouselock.load.ReplicaFixture.EVENTS;
import static io.github.clickhouselock.load.ReplicaFixture.expireLocksOf;
import static io.github.clickhouselock.load.ReplicaFixture.untilItWorks;
import static io.github.clickhouselock.support.Warehouse.events;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.clickhouselock.load.ReplicaFixture.Node;
import io.github.clickhouselock.load.model.TopicPartition;
import io.github.clickhouselock.load.model.TopicRecord;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.NeedsReplicas;
import io.github.clickhouselock.support.ServerUsers;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@NeedsReplicas
class ShardLoadTest {
    private final ShardFixture site = new ShardFixture();

    @AfterEach
    void close() {
        site.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void eachRowGoesWhereAPlainInsertPutsItWithItsViewItsGroupItsPositionAndItsBadRows(boolean replicated)
            throws Exception {
        site.withTables(replicated, true, "intDiv(n, 2)");
        Node node = site.operator();
        LoadBody withBadRow = csv("a.csv", events(0, 24).replace("2025-01-15", "15.01.2025") + "bad,2025-01-01,x\n");
        List<TopicRecord> records = IntStream.range(30, 36)
                .mapToObj(n ->
                        new TopicRecord(new TopicPartition("t", 0), n, 0, (n + ",2025-01-15,x").getBytes(UTF_8), null))
                .toList();

        assertThat(node.load(EVENTS.withMaxBadRows(1), withBadRow)).isEqualTo(new LoadResult(false, 24, 1));
        assertThat(LoadFixture.appendAll(
                        node.loader(), EVENTS, csv("b.csv", events(24, 26)), csv("c.csv", events(26, 30))))
                .containsExactly("2", "4");
        node.loader().feeds().loadBatch(EVENTS.withFormat("CSV"), records.subList(0, 3), null);
        Node other = site.node("other", site.d.url(), site.c.url(), site.b.url(), site.a.url());
        assertThat(other.loader()
                        .feeds()
                        .loadBatch(EVENTS.withFormat("CSV"), records, null)
                        .rows())
                .isEqualTo(3);
        assertThat(other.load(EVENTS, withBadRow).skipped()).isTrue();
        other.load(EVENTS.withId("query"), LoadBody.query("SELECT 36, toDate('2025-01-15'), ''"));

        site.insert("plain", events(0, 37));
        site.assertLikePlain("");
        assertThat(site.numbers(site.c, "events_local")).hasSize(18);
        assertThat(site.sql(site.a, "SELECT id, value FROM {d}.camel_lock_rejects"))
                .isEqualTo("a.csv\tbad");
        assertThat(other.loader().list("events", "")).hasSize(5);
        assertThat(other.loader().viewsOf("events")).singleElement().asString().contains("to_copy");
        site.assertNothingIsLeft("");
        assertThat(site.stagingPaths()).isEmpty();

        site.up().forEach(server -> site.sql(server, "TRUNCATE TABLE {d}.events_local"));
        assertThatThrownBy(() -> node.append("b.csv", 24, 26)).hasMessageContaining("emptied");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aPartitionIsReplacedOnEveryShardAlsoWhereTheNewRowsHaveNoneForIt(boolean replicated) throws Exception {
        site.withTables(replicated, false, "intDiv(n, 2)");
        Node node = site.operator();
        String old = events(100, 124) + "200,2024-12-01,x\n202,2024-12-01,x\n";
        List.of("events", "plain").forEach(table -> site.insert(table, old));
        LoadRequest months = EVENTS.withMode(LoadMode.REPLACE_PARTITIONS);

        node.load(months, csv("a.csv", events(0, 2)));
        site.loadPlainly(LoadMode.REPLACE_PARTITIONS, events(0, 2));
        site.assertLikePlain("");
        assertThat(node.load(months, csv("a.csv", events(0, 2))).skipped()).isTrue();

        // Loading it again would now erase a newer row, on a shard that it has no rows for.
        site.sql(site.a, "ALTER TABLE {d}.events_local DROP PARTITION 202501");
        site.insert("events", "n,day,kind\n6,2025-01-01,x\n");
        assertThatThrownBy(() -> node.load(months, csv("a.csv", events(0, 2))))
                .isInstanceOf(LoadInDoubtException.class);

        node.loader()
                .replace(
                        EVENTS.withMode(LoadMode.REPLACE_TABLE),
                        List.of(csv("b.csv", events(2, 4)), csv("c.csv", events(4, 7))));
        site.loadPlainly(LoadMode.REPLACE_TABLE, events(2, 7));
        site.assertLikePlain("");
        site.assertNothingIsLeft("");
    }

    private void dieAt(String statement, LoadRequest request) throws Exception {
        FaultProxy[] proxies = site.cluster.servers().stream().map(site::proxy).toArray(FaultProxy[]::new);
        Node dying = site.node("dying", Stream.of(proxies).map(FaultProxy::url).toArray(String[]::new));
        new Stops(proxies).dieAt(statement, () -> dying.load(request, csv("a.csv", events(0, 60))));
    }

    private long rowsOn(LocalClickHouse... servers) {
        return Stream.of(servers)
                .mapToLong(server -> site.numbers(server, "events_local").size())
                .sum();
    }

    @Test
    void aShardThatIsDownKeepsLoadsOutAndDelaysOnlyItsOwnPartOfACommittedOneWhateverTheKey() throws Exception {
        site.withTables(false, true, "rand()");
        Node node = site.operator();
        dieAt("MOVE PARTITION", EVENTS);
        assertThat(rowsOn(site.a, site.b, site.c)).isZero();
        site.kill(site.c);
        expireLocksOf("dying", node);

        assertThatThrownBy(() -> node.append("b.csv", 60, 61))
                .hasMessageContaining("No server of shard 3 of cluster 'singles'");
        assertThat(rowsOn(site.a, site.b)).isBetween(1L, 59L);
        assertThat(node.loader().list("events", ""))
                .singleElement()
                .matches(load -> load.reason().contains("on shard 3"));
        assertThatThrownBy(() -> node.loader().settle("events", "a.csv", Settlement.DISCARD))
                .hasMessageContaining("would double");

        site.restart(site.c);
        assertThat(untilItWorks(() -> node.append("a.csv", 0, 60)).skipped()).isTrue();
        assertThat(site.sql(site.a, "SELECT count(), uniqExact(n) FROM {d}.events"))
                .isEqualTo("60\t60");
        assertThat(site.sql(site.a, "SELECT count(), uniqExact(n) FROM cluster(singles, {d}.copy)"))
                .isEqualTo("60\t60");
        site.assertNothingIsLeft("");
    }

    @Test
    void aClusterThatChangesAfterTheCommitLosesNothingAndADoubtIsSettledShardByShard() throws Exception {
        site.withTables(false, false, "intDiv(n, 2)");
        Node node = site.operator();
        dieAt("REPLACE PARTITION", EVENTS.withMode(LoadMode.REPLACE_PARTITIONS));
        expireLocksOf("dying", node);
        site.create(
                "CREATE OR REPLACE TABLE {d}.events AS {d}.events_local ENGINE = Distributed(copies, {d}, events_local)");
        site.sql(site.b, "INSERT INTO {d}.events_local VALUES (1000, '2025-01-01', 'newer')");

        node.loader().cleanup("*");

        assertThat(rowsOn(site.a, site.c)).isEqualTo(40);
        assertThat(node.loader().list("events", ""))
                .singleElement()
                .extracting(LoadRecord::reason)
                .asString()
                .contains("on shard 2", "Undecided: [2/202501, 2/202502]");
        node.loader().settle("events", "a.csv", "2/202501", Settlement.ALREADY_LOADED);
        node.loader().settle("events", "a.csv", Settlement.PUBLISH);
        assertThat(site.numbers(site.b, "events_local"))
                .hasSize(11)
                .contains(3, 1000)
                .doesNotContain(2);
        assertThat(node.loader().list("events", ""))
                .extracting(LoadRecord::outcome)
                .containsExactly(LoadRecord.Outcome.LOADED);
        site.assertNothingIsLeft("");
    }

    @Test
    void givingUpAShardThatIsGoneDropsNoRowOfAnother() throws Exception {
        site.withTables(false, false, "intDiv(n, 2)");
        dieAt("REPLACE PARTITION", EVENTS.withMode(LoadMode.REPLACE_PARTITIONS));
        Node node = site.node("without the first", site.b.url(), site.c.url());
        expireLocksOf("dying", node);
        site.sql(site.b, "INSERT INTO {d}.events_local VALUES (1000, '2025-01-01', 'newer')");
        node.loader().cleanup("*");

        assertThatThrownBy(() -> node.loader().settle("events", "a.csv", Settlement.ALREADY_LOADED))
                .hasMessageContaining("Undecided: [2/");
        assertThatThrownBy(() -> node.loader().settle("events", "a.csv", Settlement.PUBLISH))
                .hasMessageContaining("on shard 1, no server");
        assertThat(node.loader().settle("events", "a.csv", Settlement.ALREADY_LOADED))
                .isTrue();

        assertThat(rowsOn(site.b, site.c)).isEqualTo(50);
        assertThat(node.loader().list("events", ""))
                .extracting(LoadRecord::outcome)
                .containsExactly(LoadRecord.Outcome.LOADED);
    }

    @Test
    void aReplicatedTableOfOneShardIsFinishedThroughThatShard() throws Exception {
        site.withTables(true, false, "n");
        site.operator().append("first.csv", 100, 101);
        FaultProxy proxy = site.proxy(site.c);
        Node dying = site.node("dying", proxy.url());
        new Stops(proxy)
                .dieAt(
                        "ATTACH PARTITION",
                        () -> dying.load(LoadRequest.into("plain_local"), csv("a.csv", events(0, 2))));
        expireLocksOf("dying", site.operator());

        site.node("of another shard", site.a.url()).loader().cleanup("*");
        site.operator().loader().cleanup("*");

        assertThat(site.numbers(site.d, "plain_local")).containsExactly(0, 1);
        assertThat(site.numbers(site.a, "plain_local")).isEmpty();
    }

    @Test
    void whatCannotBeExactIsRefusedBeforeTheUploadWithItsFix() throws Exception {
        site.withTables(false, false, "n");
        Node node = site.operator();
        Function<String, Throwable> over = engine -> {
            site.create("CREATE OR REPLACE TABLE {d}.events AS {d}.events_local ENGINE = Distributed(" + engine + ")");
            return catchThrowable(() -> node.append("a.csv", 0, 9));
        };
        site.create("CREATE TABLE {d}.replicated AS {d}.events_local ENGINE = ReplicatedMergeTree ORDER BY n");

        assertThatThrownBy(
                        () -> site.node("partial", site.a.url(), site.c.url()).append("a.csv", 0, 9))
                .hasMessageContainingAll(
                        "No server in serverUrl is of shard 2 of cluster 'singles' (127.0.0.1:",
                        "Add the HTTP address");
        assertThat(over.apply("copies, {d}, events_local")).hasMessageContaining("Make it one Replicated table");
        assertThat(over.apply("copies, {d}, replicated")).hasMessageContaining("Set internal_replication to true");
        assertThat(over.apply("singles, {d}, replicated, n")).hasMessageContaining("have the same table");
        assertThat(over.apply("singles, {d}, events_local")).hasMessageContaining("no sharding key");
        assertThat(over.apply("singles, {d}, missing, n")).hasMessageContaining("does not exist on");
        site.sql(site.b, "ALTER TABLE {d}.plain_local ADD COLUMN more UInt8");
        assertThat(over.apply("singles, {d}, plain_local, n")).hasMessageContaining("differs between the shards");
        site.create("CREATE MATERIALIZED VIEW {d}.above ENGINE = MergeTree ORDER BY n AS SELECT n FROM {d}.plain");
        site.sql(site.b, "ALTER TABLE {d}.plain_local DROP COLUMN more");
        assertThatThrownBy(() -> node.load(LoadRequest.into("plain"), csv("a.csv", events(0, 9))))
                .hasMessageContainingAll("above", "reads the Distributed table itself");

        site.sql(site.a, "DROP VIEW {d}.above");
        node.load(LoadRequest.into("plain"), csv("a.csv", events(0, 9)));
        assertThat(over.apply("singles, {d}, plain_local, n")).hasMessageContaining("has the same rows as");

        assertThat(rowsOn(site.a, site.b, site.c)).isZero();
        site.assertNothingIsLeft("");
    }

    @Test
    void theDocumentedGrantsAreEnoughAndAViewThatOneShardGainsIsFilled() throws Exception {
        site.withTables(true, false, "n");
        site.operator().client().check();
        String grants = Stream.concat(
                        Files.readAllLines(Path.of("docs", "replicas.md")).stream()
                                .flatMap(line -> Stream.of("events_local", "copy", "to_copy")
                                        .map(table -> line.replace("etl.events ", "etl." + table + " "))),
                        Files.readAllLines(Path.of("docs", "shards.md")).stream())
                .filter(line -> line.startsWith("GRANT"))
                .map(line -> "<query>" + line.substring(0, line.indexOf(" TO ")).replace("etl.", site.db.database + ".")
                        + "</query>")
                .distinct()
                .collect(Collectors.joining());
        for (LocalClickHouse server : List.of(site.a, site.c)) {
            ServerUsers.install(
                    server,
                    "",
                    "<loader><password/><networks><ip>127.0.0.0/8</ip></networks><grants>" + grants
                            + "</grants></loader>");
        }
        site.awaitWritable();
        Loader loader = site.db.closing(new Loader(site.db.closing(site.db
                .builder(site.a.url() + "," + site.c.url().substring("http://".length()))
                .username("loader")
                .build())));
        loader.load(EVENTS.withMode(LoadMode.REPLACE_TABLE), csv("a.csv", events(0, 2)));

        for (LocalClickHouse server : List.of(site.c, site.d)) {
            site.createOn(server, "CREATE TABLE {d}.copy (n UInt32) ENGINE = ReplicatedMergeTree ORDER BY n");
            site.createOn(server, "CREATE MATERIALIZED VIEW {d}.to_copy TO {d}.copy AS SELECT n FROM {d}.events_local");
        }
        loader.load(EVENTS, csv("b.csv", events(2, 6)));

        assertThat(site.numbers(site.d, "copy")).containsExactly(3, 5);
    }
}
