package io.github.clickhouselock.load;

import static io.github.clickhouselock.load.LoadFixture.csv;
import static io.github.clickhouselock.load.LoadFixture.inBackground;
import static io.github.clickhouselock.load.ReplicaFixture.EVENTS;
import static io.github.clickhouselock.load.ReplicaFixture.NO_WINDOW;
import static io.github.clickhouselock.load.ReplicaFixture.expireLocksOf;
import static io.github.clickhouselock.load.ReplicaFixture.untilItWorks;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.load.ReplicaFixture.Node;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.NeedsReplicas;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.UnaryOperator;
import org.apache.commons.io.FileUtils;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What other replicas make of a load whose node or replica is gone. */
@NeedsReplicas
class ReplicaRecoveryTest {
    private static final String PUBLISH = "ATTACH PARTITION";
    private static final String LEDGER = "'loaded'";

    private ReplicaFixture site;

    @AfterEach
    void close() {
        site.close();
    }

    /** A node on replica A dies at the first statement with this text, which the server gets as {@code change} makes it. */
    private void dieAt(String statement, Stops.Way way, UnaryOperator<String> change, LoadRequest request)
            throws Exception {
        FaultProxy proxy = site.proxy(site.a);
        Node node = site.node("dying", proxy.url());
        proxy.rewrite(change);
        assertThat(new Stops(proxy)
                        .stop(
                                way,
                                sql -> sql.contains(statement),
                                () -> node.load(request, csv("a.csv", events(0, 4)))))
                .isPresent();
    }

    /** The statement fails between its first attach and the note of that in Keeper, or just before that attach. */
    private static UnaryOperator<String> failing(boolean afterTheAttach) {
        return sql -> !sql.contains(PUBLISH)
                ? sql
                : afterTheAttach
                        ? sql.replace("done = done + 1", "done = throwIf(done >= 0)")
                        : sql.replace("countIf(runner = ", "countIf(0 AND runner = ");
    }

    @Test
    void aLoadWhoseOnlyStagedCopyIsDownWaitsAndBlocksNoOtherAppend() throws Exception {
        site = new ReplicaFixture(false).withEvents(true, "");
        Node other = site.node("other", site.b.url(), site.c.url());
        other.append("first.csv", 10, 11);
        dieAt(PUBLISH, Stops.Way.CUT_BEFORE, sql -> sql, EVENTS);
        site.kill(site.a);
        expireLocksOf("dying", other);

        assertThatThrownBy(() -> other.append("a.csv", 0, 4))
                .isInstanceOf(LoadInDoubtException.class)
                .hasMessageContaining("Start that replica");
        assertThat(other.loader().list("events", "a"))
                .extracting(LoadRecord::outcome)
                .containsExactly(LoadRecord.Outcome.IN_DOUBT);
        untilItWorks(() -> other.append("b.csv", 4, 6));
        site.assertRows("", List.of(4, 5, 10), true);

        site.restart(site.a);
        assertThat(untilItWorks(() -> other.append("a.csv", 0, 4)).skipped()).isTrue();
        site.assertRows("", List.of(0, 1, 2, 3, 4, 5, 10), true);
        assertThat(site.leftovers()).isNotEmpty();
        site.operator().append("c.csv", 6, 7);
        site.assertNothingIsLeft("");
        assertThat(site.stagingPaths()).isEmpty();
    }

    @Test
    void aLoadWhoseOnlyStagedCopyWillNotComeBackCanBeDiscarded() throws Exception {
        site = new ReplicaFixture(false).withEvents(false, "");
        Node other = site.node("other", site.b.url());
        dieAt(PUBLISH, Stops.Way.CUT_BEFORE, sql -> sql, EVENTS);
        site.sql(
                site.a,
                "SYSTEM STOP REPLICATED SENDS {d}."
                        + site.leftovers().stream()
                                .filter(name -> name.endsWith("_rt0"))
                                .findFirst()
                                .orElseThrow());
        expireLocksOf("dying", other);

        assertThatThrownBy(() -> other.loader().settle("events", "a.csv", Settlement.PUBLISH))
                .hasMessageContaining("stays in doubt");
        assertThat(other.loader().settle("events", "a.csv", Settlement.DISCARD)).isTrue();

        assertThat(other.append("a.csv", 0, 4).rows()).isEqualTo(4);
        site.assertRows("", range(0, 4), false);
    }

    @ParameterizedTest
    @CsvSource({"true, true", "true, false", "false, true", "false, false"})
    void aStepThatAMergeHidesIsRepeatedOnlyWithinTheWindowAndOtherwiseSettledExactly(
            boolean hasWindow, boolean wasAttached) throws Exception {
        site = new ReplicaFixture(true)
                .withEvents(
                        false,
                        "old_parts_lifetime = 0, cleanup_delay_period = 1, max_cleanup_delay_period = 1, cleanup_thread_preferred_points_per_iteration = 0, cleanup_delay_period_random_add = 0"
                                + (hasWindow ? "" : ", " + NO_WINDOW));
        dieAt(PUBLISH, Stops.Way.CUT_AFTER, failing(wasAttached), EVENTS);
        site.sql(site.a, "INSERT INTO {d}.events VALUES (100, '2025-01-01', '')");
        site.sql(site.a, "OPTIMIZE TABLE {d}.events FINAL");
        await().until(() -> site.sql(
                        site.a,
                        "SELECT count() FROM system.parts WHERE database = '{d}' AND table = 'events' AND notEmpty(uuid) AND level = 0")
                .equals("0"));
        Node other = site.node("other", site.a.url(), site.b.url());
        expireLocksOf("dying", other);

        if (!hasWindow) {
            assertThatThrownBy(() -> other.append("a.csv", 0, 4))
                    .isInstanceOf(LoadInDoubtException.class)
                    .hasMessageContaining("Undecided: [202501]");
            other.loader()
                    .settle("events", "a.csv", "202501", wasAttached ? Settlement.ALREADY_LOADED : Settlement.PUBLISH);
        }

        assertThat(other.append("a.csv", 0, 4).skipped()).isTrue();
        site.assertRows("", List.of(0, 1, 2, 3, 100), false);
        site.assertNothingIsLeft("");
    }

    @Test
    void theRunbookStartsTheLedgerAgainIfItsOnlyReplicaIsGone() throws Exception {
        site = new ReplicaFixture(false).withEvents(false, "");
        site.node("first", site.a.url()).append("a.csv", 0, 1);
        site.sql(site.a, "DROP TABLE {d}.camel_lock_cluster_loads SYNC");
        Node other = site.node("other", site.b.url());
        assertThatThrownBy(() -> other.append("b.csv", 1, 2)).hasMessageContaining("see the runbook");

        String printed = Files.readAllLines(Path.of("docs", "operations.md")).stream()
                .filter(line -> line.contains("#chain"))
                .findFirst()
                .orElseThrow();
        site.sql(site.b, printed.replace("etl.", "{d}."));

        other.append("b.csv", 1, 2);
        assertThat(site.node("third", site.c.url()).append("b.csv", 1, 2).skipped())
                .isTrue();
        site.assertRows("", range(0, 2), false);
    }

    @Test
    void aPartThatClickHouseHasDeclaredLostIsAttachedAgain() throws Exception {
        site = new ReplicaFixture(false);
        // With one replica, no other can bring the part back.
        site.createOn(
                site.a,
                "CREATE TABLE {d}.events (n UInt32, day Date, kind String) ENGINE = ReplicatedMergeTree PARTITION BY toYYYYMM(day) ORDER BY n");
        dieAt(LEDGER, Stops.Way.CUT_BEFORE, sql -> sql, EVENTS);
        FileUtils.deleteDirectory(
                new File(
                        site.sql(
                                site.a,
                                "SELECT path FROM system.parts WHERE database = '{d}' AND table = 'events' AND partition_id = '202501'")));
        site.sql(site.a, "SYSTEM RESTART REPLICA {d}.events");
        await().atMost(Duration.ofMinutes(1))
                .until(() -> site.sql(
                                site.a,
                                "SELECT lost_part_count FROM system.replicas WHERE database = '{d}' AND table = 'events'")
                        .equals("1"));
        Node other = site.node("other", site.a.url());
        expireLocksOf("dying", other);
        assertThat(site.numbers(site.a)).containsExactly(1, 3);

        assertThat(untilItWorks(() -> other.append("a.csv", 0, 4)).skipped()).isTrue();

        assertThat(site.numbers(site.a)).isEqualTo(range(0, 4));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aReplicaThatIsFrozenJustBeforeAnAttachDoublesNothingOnceItWakes(boolean hasWindow) throws Exception {
        site = new ReplicaFixture(true).withEvents(true, hasWindow ? "" : NO_WINDOW);
        FaultProxy proxy = site.proxy(site.a);
        // It has passed the check of its first step, and on waking it has time to get a new session in Keeper.
        proxy.rewrite(sql -> sql.replaceFirst(
                "(ALTER TABLE \\S+ ATTACH PARTITION ID '2)",
                "KILL QUERY WHERE (SELECT sleep(2)) TEST PARALLEL WITH $1"));
        Node node = site.node("dying", proxy.url());
        Node other = site.node("other", site.b.url(), site.c.url());
        other.append("first.csv", 10, 11);
        var load = inBackground(() -> node.append("a.csv", 0, 4));
        await().until(() -> site.sql(
                        site.b, "SELECT count() FROM {d}.camel_lock_commits WHERE manifest != '' AND runner != ''")
                .equals("1"));
        site.a.freeze();
        try {
            proxy.cut();
            expireLocksOf("dying", other);
            if (hasWindow) {
                assertThat(untilItWorks(() -> other.append("a.csv", 0, 4)).skipped())
                        .isTrue();
            } else {
                assertThatThrownBy(() -> other.append("a.csv", 0, 4))
                        .hasMessageContaining("may still be publishing it");
            }
        } finally {
            site.a.thaw();
        }

        Fixture.get(load.handle((result, failure) -> true));
        await().until(() -> site.a
                .query("SELECT count() FROM system.processes WHERE query LIKE 'KILL%'")
                .equals("0"));
        site.awaitWritable();
        assertThat(untilItWorks(() -> site.operator().append("a.csv", 0, 4)).skipped())
                .isTrue();
        site.assertRows("", List.of(0, 1, 2, 3, 10), true);
        site.assertNothingIsLeft("");
    }

    @Test
    void loadsGoOnIfAReplicaDiesJustAfterItHasWrittenTheLedger() throws Exception {
        site = new ReplicaFixture(false).withEvents(false, "");
        site.node("alone", site.a.url()).append("first.csv", 0, 0);
        // It stages no rows, so only the ledger can have brought the other replicas in.
        site.operator().append("second.csv", 0, 0);
        site.kill(site.a);

        Node other = site.node("other", site.c.url());
        assertThat(untilItWorks(() -> other.append("second.csv", 0, 0)).skipped())
                .isTrue();
        untilItWorks(() -> other.append("third.csv", 0, 2));
        site.assertRows("", List.of(0, 1), false);
    }
}
