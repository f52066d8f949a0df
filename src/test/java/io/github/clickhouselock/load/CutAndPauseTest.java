package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import com.clickhouse.jdbc.DataSourceImpl;
import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** One node stops at each statement of a load in turn, and another is then handed the same file. */
@Slow
class CutAndPauseTest extends LoadFixture {
    private static final int MARKER = 1_000_000;

    private final FaultProxy first = db.proxy();
    private final FaultProxy second = db.proxy();
    private final Loader stopping = loaderBehind(first);
    private final Loader successor = db.closing(new Loader(db.client("successor", second)));
    private final Stops stops = new Stops(first);
    private boolean hasViews;
    private boolean hasBadRow;

    /** Each is a mode, whether the table has views, and whether the file has a bad row. */
    static Stream<Arguments> everyKindOfLoad() {
        return Stream.of(
                Arguments.of(LoadMode.APPEND, true, false),
                Arguments.of(LoadMode.REPLACE_PARTITIONS, false, false),
                Arguments.of(LoadMode.REPLACE_TABLE, false, true),
                Arguments.of(LoadMode.APPEND, false, true),
                Arguments.of(LoadMode.REPLACE_TABLE, false, false));
    }

    /** By default each protocol takes one kind, since each takes over a minute. */
    static Stream<Arguments> loads() {
        return Stops.EVERY_WAY ? everyKindOfLoad() : everyKindOfLoad().skip(2).limit(1);
    }

    @ParameterizedTest
    @MethodSource("loads")
    @Timeout(value = 20, unit = TimeUnit.MINUTES)
    void theRowsAreExactWhereverTheNodeStops(LoadMode mode, boolean views, boolean badRow) throws Exception {
        create(views);
        hasBadRow = badRow;

        List<String> met = stops.atEveryStatement(
                sql -> !Stops.isOfLock(sql) && (Stops.EVERY_WAY || !Stops.isRead(sql)),
                Stops::isOfLock,
                (way, round, statement) -> stopAndTakeOver(mode, way, round, statement));

        assertThat(String.join("; ", met))
                .containsSubsequence(
                        "CREATE TABLE", "FORMAT", "MODIFY COMMENT", "RENAME", "PARTITION", "INSERT INTO", "DROP TABLE");
    }

    private void create(boolean views) {
        tables.with(EVENTS);
        hasViews = views;
        if (views) {
            tables.withViews();
        }
    }

    private Optional<Stops.Stopped> stopAndTakeOver(
            LoadMode mode, Stops.Way way, int round, Predicate<String> statement) throws Exception {
        LoadRequest request = into("events").withMode(mode).withMaxBadRows(hasBadRow ? 1 : 0);
        // So that the node knows the table, and sends the same statements in each round.
        stopping.load(request, csv("first" + round + ".csv", events(MARKER + 2, MARKER + 4)));
        tables.sql("TRUNCATE TABLE {t}events");
        tables.sql("INSERT INTO {t}events VALUES (100, '2025-01-01', ''), (101, '2024-12-01', '')");
        if (hasViews) {
            tables.with("TRUNCATE TABLE {t}copy", "TRUNCATE TABLE {t}total");
        }
        LoadBody file = csv(round + ".csv", events(0, 6) + (hasBadRow ? "bad,2025-01-01,x\n" : ""));
        Stops.Stopped stopped =
                stops.stop(way, statement, () -> stopping.load(request, file)).orElse(null);
        if (stopped == null) {
            return Optional.empty();
        }
        String where = stopped.toString();

        expireLocksOf("b");
        successor.load(request, file);

        List<Integer> expected = new ArrayList<>(range(0, 6));
        expected.addAll(
                mode == LoadMode.APPEND
                        ? List.of(100, 101)
                        : mode == LoadMode.REPLACE_PARTITIONS ? List.of(101) : List.of());
        assertThat(tables.numbers("events")).as(where).isEqualTo(expected);
        assertThat(tables.leftovers()).as(where).isEmpty();

        // A late replacement would erase this row.
        tables.sql("INSERT INTO {t}events VALUES (" + MARKER + ", '2025-01-01', '')");
        expected.add(MARKER);
        stopped.resume();
        expireLocksOf("b");
        successor.cleanup("*");

        assertThat(tables.numbers("events")).as(where).isEqualTo(expected);
        if (hasViews) {
            assertThat(tables.numbers("copy")).as(where).containsExactly(0, 1, 2, 3, 4, 5, MARKER);
            assertThat(tables.sql("SELECT sum(c) FROM {t}total")).as(where).isEqualTo("7");
        }
        if (hasBadRow) {
            assertThat(tables.sql("SELECT value FROM " + db.qualified() + "_rejects WHERE id = '" + round + ".csv'"))
                    .as(where)
                    .isEqualTo("bad");
        }
        assertThat(tables.leftovers()).as(where).isEmpty();
        return Optional.of(stopped);
    }

    @Test
    void aCutBetweenTheTableAndItsViewsDoublesRowsUnlessTheCommittedLoadIsFinished() throws Exception {
        create(true);
        assertThat(stopAndTakeOver(LoadMode.APPEND, Stops.Way.CUT_AFTER, 0, CutAndPauseTest::publishes))
                .isPresent();

        second.rewrite(sql -> sql.replace("AND startsWith(name, ", "AND 0 AND startsWith(name, "));
        assertThatThrownBy(() -> stopAndTakeOver(LoadMode.APPEND, Stops.Way.CUT_AFTER, 1, CutAndPauseTest::publishes))
                .hasMessageContaining("[0, 0, 1, 1,");
    }

    private static boolean publishes(String sql) {
        return sql.contains("MOVE PARTITION") || sql.contains("REPLACE PARTITION");
    }

    @ParameterizedTest
    @CsvSource({"APPEND,true", "REPLACE_TABLE,true", "APPEND,false"})
    void aPausedNodePublishesNothingUnderTheNextHolderUnlessItsGuardIsRemoved(LoadMode mode, boolean guarded)
            throws Exception {
        create(false);
        if (!guarded) {
            first.rewrite(sql -> sql.replace("throwIf(NOT ifNull(", "throwIf(0 AND NOT ifNull("));
        }
        Gate publish = first.holdRequest(CutAndPauseTest::publishes);
        var load = inBackground(() -> stopping.load(into("events").withMode(mode), csv("a.csv", events(0, 6))));
        publish.awaitArrival();
        expireLocksOf("b");

        try (Lease rival = client.acquire(db.request(tables.name("events")))) {
            publish.open();
            Fixture.get(load.handle((result, failure) -> true));
            assertThat(tables.count("events")).isEqualTo(guarded ? 0 : 6);
            assertThat(rival.isValid()).isTrue();
        }

        successor.cleanup(tables.name("events"));
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6));
        assertThat(tables.leftovers()).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"FORMAT CSV", "MODIFY COMMENT", "RENAME TABLE", "MOVE PARTITION", "'loaded'", "DROP TABLE"})
    void aReplyThatIsLostOrForgedAndARequestThatIsRepeatedLeaveTheRowsExact(String statement) throws Exception {
        create(false);
        List<Function<Predicate<String>, Gate>> faults = List.of(first::dropReply, first::swallow, first::duplicate);
        for (int i = 0; i < faults.size(); i++) {
            LoadBody file = csv(i + ".csv", events(4 * i, 4 * i + 4));
            Gate fault = faults.get(i).apply(sql -> sql.contains(statement));
            if (catchThrowable(() -> stopping.load(into("events"), file)) instanceof LockStoreException failure) {
                assertThat(failure.isRetryable()).isTrue();
                stopping.load(into("events"), file);
            }
            fault.awaitDone();
            assertThat(tables.numbers("events")).isEqualTo(range(0, 4 * i + 4));
        }
        assertThat(tables.leftovers()).isEmpty();
    }

    @Test
    void aReplacementThatArrivesAfterItsNodeGaveItUpDoesNothingThoughTheLeaseIsTheSame() throws Exception {
        create(false);
        LockClient impatient = db.closing(
                db.builder(first.url()).requestTimeout(Duration.ofSeconds(1)).build());
        Loader node = db.closing(new Loader(impatient));
        LoadRequest request = into("events").withMode(LoadMode.REPLACE_TABLE);
        try (Lease held = impatient.acquire(db.request(tables.name("events")))) {
            Gate late = first.holdRequest(CutAndPauseTest::publishes);
            assertThat(node.load(request, csv("a.csv", events(0, 2)), held).rows())
                    .isEqualTo(2);
            node.load(request, csv("b.csv", events(2, 4)), held);

            late.open();
            late.awaitDone();
        }
        assertThat(tables.numbers("events")).isEqualTo(range(2, 4));
    }

    @Test
    void aCopyOfAReplacementThatArrivesBeforeItsLoadHasEndedErasesNothing() throws Exception {
        create(false);
        Gate publish = first.holdReply(CutAndPauseTest::publishes);
        Gate ledger = first.holdRequest(sql -> sql.contains("'loaded'"));
        var load = inBackground(
                () -> stopping.load(into("events").withMode(LoadMode.REPLACE_TABLE), csv("a.csv", events(0, 2))));
        String copy = publish.awaitArrival();
        publish.open();
        ledger.awaitArrival();
        tables.sql("INSERT INTO {t}events VALUES (100, '2025-01-01', '')");

        assertThat(tables.resend(copy)).contains("UNKNOWN_TABLE");

        ledger.open();
        Fixture.get(load);
        assertThat(tables.numbers("events")).containsExactly(0, 1, 100);
    }

    @Test
    void anOlderUploadDoesNotOverwriteTheCorrectionThatOvertookIt() throws Exception {
        create(false);
        LoadRequest request = into("events").withMode(LoadMode.REPLACE_PARTITIONS);
        Gate uploaded = first.holdReply(sql -> sql.contains("FORMAT CSV"));
        var older = inBackground(() -> stopping.load(request, csv("a.csv", events(0, 2))));
        uploaded.awaitArrival();
        successor.load(request, csv("a.csv", events(2, 4)));
        uploaded.open();

        assertThatThrownBy(older::join).hasMessageContaining("may be newer");
        assertThat(tables.numbers("events")).isEqualTo(range(2, 4));
    }

    @Test
    void aLoadThatCanNoLongerBePublishedKeepsItsRowsAndBlocksOnlyWhatItMust() throws Exception {
        create(false);
        Gate publish = first.holdRequest(CutAndPauseTest::publishes);
        var load = inBackground(() -> stopping.load(into("events"), csv("it's.csv", events(0, 1))));
        publish.awaitArrival();
        tables.sql("ALTER TABLE {t}events RENAME COLUMN kind TO sort");
        publish.open();

        assertThatThrownBy(load::join)
                .hasCauseInstanceOf(LoadInDoubtException.class)
                .hasMessageContainingAll("may have been renamed", "loads settle " + db.database, "'it'\\''s.csv'");
        assertThat(ledger()).extracting(LoadRecord::outcome).containsExactly(LoadRecord.Outcome.IN_DOUBT);
        assertThatThrownBy(() -> settle("it's.csv", Settlement.PUBLISH)).hasMessageContaining("stays in doubt");
        tables.sql("ALTER TABLE {t}events RENAME COLUMN sort TO kind");
        assertThatThrownBy(() -> append("it's.csv", 0, 1)).isInstanceOf(LoadInDoubtException.class);
        LoadRequest months = into("events").withMode(LoadMode.REPLACE_PARTITIONS);
        assertThatThrownBy(() -> loader.load(months, csv("january.csv", events(2, 3))))
                .isInstanceOf(LoadInDoubtException.class);
        loader.load(months, csv("february.csv", events(3, 4)));
        append("more.csv", 4, 5);
        loader.cleanup("*");

        assertThat(loader.settle(tables.name("events"), "it's.csv", Settlement.PUBLISH))
                .isTrue();
        assertThat(tables.numbers("events")).containsExactly(0, 3, 4);
        assertThat(append("it's.csv", 0, 1).skipped()).isTrue();
        assertThat(tables.leftovers()).isEmpty();
    }

    @Test
    void aForceReleasedNodesLateCommitDoesNotDoubleWhatItsSuccessorHalfPublished() throws Exception {
        create(true);
        append("first.csv", 0, 0);
        // A plan that has passed its guard may be stored at any later time.
        first.rewrite(sql -> sql.contains("MODIFY COMMENT") ? sql.substring(sql.indexOf("ALTER TABLE")) : sql);
        AtomicInteger surveys = new AtomicInteger();
        Gate staleSurvey =
                first.holdRequest(sql -> sql.startsWith("SELECT 'workspace'") && surveys.incrementAndGet() == 2);
        var stale = inBackground(() -> stopping.load(into("events"), csv("a.csv", events(0, 6))));
        staleSurvey.awaitArrival();
        client.forceRelease(tables.name("events"));
        Gate successorsPlan = second.holdRequest(sql -> sql.contains("MODIFY COMMENT"));
        Gate views = second.holdRequest(sql -> publishes(sql) && sql.contains("_t1` MOVE"));
        inBackground(() -> successor.load(into("events"), csv("a.csv", events(0, 6))));
        successorsPlan.awaitArrival();
        Gate stalePlan = first.holdRequest(sql -> sql.contains("MODIFY COMMENT"));
        Gate stalePublish = first.holdRequest(CutAndPauseTest::publishes);
        staleSurvey.open();
        stalePlan.awaitArrival();
        successorsPlan.open();
        views.awaitArrival();
        stalePlan.open();
        stalePublish.awaitArrival();

        expireLocksOf("b");
        expireLocksOf("successor");
        loader.cleanup("*");

        assertThat(stale).isNotDone();
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6)).isEqualTo(tables.numbers("copy"));
        assertThat(tables.leftovers()).isEmpty();
    }

    @Test
    void theSlowerOfTwoNodesSkipsAFileThatTheOtherHasLoadedAndMovedAway(@TempDir Path folder) throws Exception {
        create(false);
        Path file = Files.writeString(folder.resolve("a.csv"), events(0, 2));
        Gate uploaded = first.holdReply(sql -> sql.contains("FORMAT CSV"));
        var slower = inBackground(() -> stopping.load(into("events"), LoadBody.file(file)));
        uploaded.awaitArrival();
        successor.load(into("events"), LoadBody.file(file));
        Files.delete(file);
        uploaded.open();

        assertThat(Fixture.get(slower).skipped()).isTrue();
    }

    @Test
    void aLoadOfWhichNothingIsInCanBeDiscardedAndLoadedAgain() throws Exception {
        create(false);
        Gate publish = first.holdRequest(CutAndPauseTest::publishes);
        var load = inBackground(() -> stopping.load(into("events"), csv("a.csv", events(0, 2))));
        publish.awaitArrival();
        tables.with("DROP TABLE {t}events", EVENTS);
        publish.open();
        assertThatThrownBy(load::join).hasMessageContainingAll("was dropped", "--discard");

        loader.settle(tables.name("events"), "a.csv", Settlement.DISCARD);

        assertThat(append("a.csv", 0, 2).rows()).isEqualTo(2);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 2));
    }

    @Test
    void recoveryWaitsForAMoveThatIsStillRunning() throws Exception {
        create(false);
        Gate publish = first.holdRequest(CutAndPauseTest::publishes);
        var load = inBackground(() -> stopping.load(into("events"), csv("a.csv", events(0, 6))));
        String slow = publish.awaitArrival()
                .replace("MOVE PARTITION ID '202502'", "MOVE PARTITION tuple((SELECT 202502 + sleep(1)))");
        String running = "SELECT count() FROM system.processes WHERE query_kind != 'Select' AND query LIKE 'KILL%"
                + db.table + "_load%'";
        var move = CompletableFuture.supplyAsync(
                () -> tables.sql(slow + " SETTINGS max_threads = 1"), task -> new Thread(task).start());
        await().until(() -> tables.sql(running).equals("1"));
        Gate look = first.holdRequest(sql -> sql.contains("hash_of_all_files"));
        first.closeConnections();

        look.awaitArrival();
        assertThat(tables.sql(running)).isEqualTo("0");
        look.open();

        Fixture.get(move.handle((done, failure) -> true));
        assertThat(Fixture.get(load).rows()).isEqualTo(6);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6));
    }

    @Test
    void aDataSourceWhoseDriverSendsStatementsAgainLeavesNoDoubt() throws Exception {
        create(true);
        var login = new Properties();
        login.putAll(Map.of("user", db.server.username(), "password", db.server.password(), "compress", "false"));
        var source = new DataSourceImpl("jdbc:clickhouse:" + first.url() + "/" + db.database, login);
        Loader node = db.closing(new Loader(db.closing(
                LockClient.builder().dataSource(source).table(db.table).build())));
        for (String table : List.of("_committed[0-9a-f]+", "_t1", "_t3")) {
            first.dropReply(sql -> sql.matches("(?s).*ALTER TABLE \\S+" + table + "` MOVE.*"));
        }

        assertThat(node.load(into("events"), csv("a.csv", events(0, 6))).rows()).isEqualTo(6);

        assertThat(first.statements().stream().filter(sql -> sql.contains("` MOVE")))
                .hasSizeGreaterThan(3);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6)).isEqualTo(tables.numbers("copy"));
    }
}
