package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.time.Duration;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A node dies after its commit, and people go on using the table before another finishes the load. */
class RecoveryTest extends LoadFixture {
    private static final String PLAIN =
            "CREATE TABLE {t}events (n UInt32) ENGINE = MergeTree PARTITION BY intDiv(n, 10) ORDER BY n";
    private static final String FORGETFUL = " SETTINGS old_parts_lifetime = 0";
    private static final String COUNTS =
            "CREATE TABLE {t}counts (k UInt8, c UInt64) ENGINE = SummingMergeTree ORDER BY k";

    private static LoadBody numbers(String name, int... numbers) {
        return csv(name, IntStream.of(numbers).mapToObj(n -> n + "\n").collect(Collectors.joining("", "n\n", "")));
    }

    private static String counting(String table) {
        return "CREATE MATERIALIZED VIEW {t}count_" + table + " TO {t}counts AS SELECT 1 AS k, count() AS c FROM {t}"
                + table;
    }

    @AfterEach
    void nothingIsLeft() {
        assertThat(tables.leftovers()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"REPLACE_PARTITIONS", "REPLACE_TABLE"})
    void aReplacementThatHasHappenedIsNotRepeated(LoadMode mode) throws Exception {
        tables.with(PLAIN, "INSERT INTO {t}events VALUES (9)");
        dieAt("'loaded'", into("events").withMode(mode), numbers("a.csv", 1, 2));
        tables.with(
                "INSERT INTO {t}events VALUES (3), (4), (5), (25)",
                "ALTER TABLE {t}events DELETE WHERE n = 1 SETTINGS mutations_sync = 1");

        loader.cleanup("*");

        assertThat(tables.numbers("events")).containsExactly(2, 3, 4, 5, 25);
        assertThat(ledger()).extracting(LoadRecord::outcome).containsExactly(LoadRecord.Outcome.LOADED);
    }

    @Test
    void aReplacementOfTheTableIsFinishedAndSparesPartitionsThatAreNewer() throws Exception {
        tables.with(PLAIN, "INSERT INTO {t}events VALUES (9), (19)");
        dieAt("REPLACE PARTITION", into("events").withMode(LoadMode.REPLACE_TABLE), numbers("a.csv", 1, 2));
        tables.with("INSERT INTO {t}events VALUES (25)", "OPTIMIZE TABLE {t}events PARTITION 2 FINAL");

        loader.cleanup("*");

        assertThat(tables.numbers("events")).containsExactly(1, 2, 25);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "INSERT INTO {t}events VALUES (3)",
                "ALTER TABLE {t}events DELETE WHERE n = 8 SETTINGS mutations_sync = 1",
                "ALTER TABLE {t}events DROP PARTITION 0"
            })
    void aReplacementWhosePartitionHasChangedWaitsForAWordOnEach(String change) throws Exception {
        tables.with(PLAIN, "INSERT INTO {t}events VALUES (8), (9), (19)");
        LoadRequest request = into("events").withMode(LoadMode.REPLACE_PARTITIONS);
        dieAt("REPLACE PARTITION", request, numbers("a.csv", 1, 11));
        tables.sql(change);
        List<Integer> changed = tables.numbers("events");

        assertThatThrownBy(() -> loader.load(request, numbers("a.csv", 1, 11)))
                .isInstanceOf(LoadInDoubtException.class)
                .hasMessageContainingAll("could erase newer rows", "Undecided: [0, 1]", "--part");
        assertThat(tables.numbers("events")).isEqualTo(changed);

        assertThatThrownBy(() -> loader.settle(tables.name("events"), "a.csv", "7", Settlement.PUBLISH))
                .hasMessageContaining("It has: 0, 1");
        loader.settle(tables.name("events"), "a.csv", "1", Settlement.PUBLISH);
        loader.settle(tables.name("events"), "a.csv", "0", Settlement.ALREADY_LOADED);
        assertThat(tables.numbers("events"))
                .isEqualTo(changed.stream().map(n -> n == 19 ? 11 : n).toList());
    }

    @Test
    void anotherTablesEqualPartDoesNotPassForTheLoads() throws Exception {
        tables.with(PLAIN, PLAIN.replace("events", "other"), COUNTS, counting("events"), counting("other"));
        dieAt(moveInto("counts"), into("events"), numbers("a.csv", 1, 2));
        loader.load(into("other"), numbers("b.csv", 1, 2));

        afterRestart().cleanup("*");

        assertThat(tables.sql("SELECT sum(c) FROM {t}counts")).isEqualTo("4");
    }

    @Test
    void anOlderEqualRowDoesNotPassForTheLoads() throws Exception {
        tables.with(PLAIN, COUNTS, counting("events"));
        loader.load(into("events"), numbers("a.csv", 1, 2));
        dieAt(moveInto("counts"), into("events"), numbers("b.csv", 3, 4));
        tables.with("INSERT INTO {t}events VALUES (5)", "OPTIMIZE TABLE {t}counts FINAL");

        afterRestart().cleanup("*");

        assertThat(tables.sql("SELECT sum(c) FROM {t}counts")).isEqualTo("5");
    }

    /** What a crash inside a move leaves: of the load's three parts, the first is in both tables. */
    private void crashWithOneOfThreePartsIn(String settings) throws Exception {
        tables.with(PLAIN + settings, "INSERT INTO {t}events VALUES (9)");
        dieAt(
                "MOVE PARTITION",
                into("events")
                        .withId("a")
                        .withSetting("max_block_size", "1")
                        .withSetting("min_insert_block_size_rows", "1")
                        .withSetting("min_insert_block_size_bytes", "1"),
                LoadBody.query("SELECT number FROM numbers(3)"));
        tables.with(
                "CREATE TABLE {t}some AS {t}events ENGINE = MergeTree PARTITION BY intDiv(n, 10) ORDER BY n SETTINGS max_bytes_to_merge_at_max_space_in_pool = 0",
                "ALTER TABLE {t}some ATTACH PARTITION 0 FROM " + head(),
                "ALTER TABLE {t}some DROP PART '0_2_2_0', DROP PART '0_3_3_0'",
                "ALTER TABLE {t}events ATTACH PARTITION 0 FROM {t}some",
                "INSERT INTO {t}events VALUES (8)");
    }

    @Test
    void aMoveThatStoppedBetweenTwoPartsIsFinishedAlsoAfterAMerge() throws Exception {
        crashWithOneOfThreePartsIn("");
        tables.sql("OPTIMIZE TABLE {t}events FINAL");

        afterRestart().cleanup("*");

        assertThat(tables.numbers("events")).containsExactly(0, 1, 2, 8, 9);
    }

    @Test
    void onceTheEvidenceHasGoneEachPartIsSettled() throws Exception {
        crashWithOneOfThreePartsIn(FORGETFUL);
        mergeAndForget("events");

        afterRestart().cleanup("*");

        assertThat(ledger())
                .singleElement()
                .extracting(LoadRecord::reason)
                .asString()
                .contains("Undecided: [0_1_1_0, 0_2_2_0, 0_3_3_0]");
        assertThat(tables.sql("SELECT n FROM " + head() + " WHERE _part = '0_1_1_0'"))
                .isEqualTo("0");
        loader.settle(tables.name("events"), "a", "0_1_1_0", Settlement.ALREADY_LOADED);
        assertThatThrownBy(() -> settle("a", Settlement.DISCARD)).hasMessageContaining("would double");
        settle("a", Settlement.PUBLISH);
        assertThat(tables.numbers("events")).containsExactly(0, 1, 2, 8, 9);
    }

    @Test
    void withoutARestartAStagedPartHasNotArrivedWhateverTheTableShows() throws Exception {
        tables.with(PLAIN + FORGETFUL, "INSERT INTO {t}events VALUES (9)");
        // A server that has only just started cannot show that it has not been restarted.
        await().until(() -> tables.sql("SELECT uptime() > 5").equals("1"));
        dieAt("MOVE PARTITION", into("events"), numbers("a.csv", 1));
        tables.sql("INSERT INTO {t}events VALUES (8)");
        mergeAndForget("events");

        loader.cleanup("*");

        assertThat(tables.numbers("events")).containsExactly(1, 8, 9);
    }

    @Test
    void whereTheLaterRowWinsALaterAppendWaitsForOneInDoubt() throws Exception {
        tables.with("CREATE TABLE {t}events (n UInt32, v String) ENGINE = ReplacingMergeTree ORDER BY n" + FORGETFUL);
        dieAt("MOVE PARTITION", into("events"), csv("a.csv", "n,v\n1,older"));
        tables.with("INSERT INTO {t}events VALUES (2, '')", "INSERT INTO {t}events VALUES (3, '')");
        mergeAndForget("events");
        afterRestart().cleanup("*");
        LoadBody later = csv("b.csv", "n,v\n1,newer");

        assertThatThrownBy(() -> loader.load(into("events"), later)).hasMessageContaining("must wait for another");
        settle("a.csv", Settlement.PUBLISH);
        loader.load(into("events"), later);

        assertThat(tables.sql("SELECT v FROM {t}events FINAL WHERE n = 1")).isEqualTo("newer");
    }

    @Test
    void aViewThatIsMadeBeforeThePublishGetsTheRowsThatItsPopulateMissed() throws Exception {
        tables.with(PLAIN, COUNTS, counting("events"), "INSERT INTO {t}events VALUES (9)");
        dieAt("MOVE PARTITION", into("events"), numbers("a.csv", 1, 2, 11));
        tables.sql(
                "CREATE MATERIALIZED VIEW {t}late ENGINE = MergeTree ORDER BY n POPULATE AS SELECT n FROM {t}events");
        // Its successor dies too, with the view's rows staged.
        dieAt("MODIFY COMMENT", into("events"), numbers("a.csv", 1, 2, 11));
        dieAt(moveInto("counts"), into("events"), numbers("a.csv", 1, 2, 11));

        loader.cleanup("*");

        assertThat(tables.numbers("late")).containsExactly(1, 2, 9, 11).isEqualTo(tables.numbers("events"));
        assertThat(tables.sql("SELECT sum(c) FROM {t}counts")).isEqualTo("4");
    }

    @Test
    void aViewThatIsMadeWhileThePublishIsOnItsWayGetsTheRowsToo() throws Exception {
        tables.with(PLAIN);
        FaultProxy proxy = db.proxy();
        Gate publish = proxy.holdRequest(sql -> sql.contains("MOVE PARTITION"));
        Loader paused = loaderBehind(proxy);
        var load = inBackground(() -> paused.load(into("events"), numbers("a.csv", 1, 2)));
        publish.awaitArrival();
        tables.sql(
                "CREATE MATERIALIZED VIEW {t}late ENGINE = MergeTree ORDER BY n POPULATE AS SELECT n FROM {t}events");
        publish.open();

        assertThat(Fixture.get(load).rows()).isEqualTo(2);
        assertThat(tables.numbers("late")).containsExactly(1, 2);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "ALTER TABLE {t}counts ADD COLUMN note String DEFAULT 'x'",
                "ALTER TABLE {t}counts MODIFY COLUMN c UInt128",
                "ALTER TABLE {t}counts ADD INDEX i c TYPE minmax",
                "RENAME TABLE {t}counts TO {t}moved"
            })
    void aViewsTableThatChangesBetweenTheMovesStillGetsItsRows(String change) throws Exception {
        tables.with(PLAIN, COUNTS, counting("events"));
        dieAt(moveInto("counts"), into("events"), numbers("a.csv", 1, 2));
        tables.sql(change);

        loader.cleanup("*");

        assertThat(tables.sql("SELECT sum(c) FROM {t}" + (change.startsWith("RENAME") ? "moved" : "counts")))
                .isEqualTo("2");
        assertThat(tables.numbers("events")).containsExactly(1, 2);
    }

    @Test
    void aTableThatIsRenamedInMidLoadGetsTheFileOnce() throws Exception {
        tables.with(PLAIN);
        dieAt("'loaded'", into("events"), numbers("a.csv", 1, 2));
        tables.sql("RENAME TABLE {t}events TO {t}moved");

        assertThat(loader.load(into("moved"), numbers("a.csv", 1, 2)).skipped()).isTrue();
        assertThat(tables.numbers("moved")).containsExactly(1, 2);
    }

    @Test
    void aPublishThatIsAnsweredButDoesNothingIsNotRecorded() throws Exception {
        tables.with(PLAIN, "INSERT INTO {t}events VALUES (9)");
        FaultProxy proxy = db.proxy();
        Loader misled = loaderBehind(proxy);
        for (LoadMode mode : List.of(LoadMode.APPEND, LoadMode.REPLACE_TABLE)) {
            proxy.rewrite(sql -> sql.replaceFirst(" PARALLEL WITH .*(MOVE|REPLACE) PARTITION.*", ""));
            LoadBody file = numbers(mode + ".csv", 1, 11);
            assertThatThrownBy(() -> misled.load(into("events").withMode(mode), file))
                    .isInstanceOf(LockStoreException.class);
            assertThat(loader.list(tables.name("events"), mode.name()))
                    .extracting(LoadRecord::outcome)
                    .containsExactly(LoadRecord.Outcome.PUBLISHING);

            loader.cleanup("*");
            assertThat(tables.numbers("events"))
                    .isEqualTo(mode == LoadMode.APPEND ? List.of(1, 9, 11) : List.of(1, 11));
        }
    }

    @Test
    void theFilesOfAReplacementAreFinishedTogether() throws Exception {
        tables.with(PLAIN, "INSERT INTO {t}events VALUES (9)");
        LoadRequest request = into("events").withMode(LoadMode.REPLACE_PARTITIONS);
        dieAt("REPLACE PARTITION", request, numbers("a.csv", 1), numbers("b.csv", 2));

        assertThat(loader.load(request, numbers("b.csv", 2)).skipped()).isTrue();

        assertThat(tables.numbers("events")).containsExactly(1, 2);
        assertThat(ledger()).extracting(LoadRecord::id).containsExactly("a.csv", "b.csv");
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {"load, format 1|load, format 3", "format 2|format 3"})
    void aWorkspaceOfALaterReleaseStopsTheLoad(String ours, String later) throws Exception {
        tables.with(PLAIN);
        dieAt("MOVE PARTITION", into("events"), numbers("a.csv", 1));
        String label = Sql.fromHex(tables.sql("SELECT hex(comment) FROM system.tables WHERE database = '" + db.database
                + "' AND name = '" + tables.leftovers().get(0) + "'"));
        tables.sql("ALTER TABLE " + head() + " MODIFY COMMENT " + Sql.literal(label.replace(ours, later)));

        assertThatThrownBy(() -> loader.load(into("events"), numbers("a.csv", 1)))
                .hasMessageContaining("Upgrade this node");
        assertThatThrownBy(() -> loader.cleanup("*")).hasMessageContaining("Upgrade this node");

        assertThat(tables.count("events")).isZero();
        tables.sql("DROP TABLE " + head());
    }

    @Test
    void aLoadUnderTheSameHoldAsAnotherWaitsNoLongerThanItsTimeout() throws Exception {
        tables.with(PLAIN);
        FaultProxy proxy = db.proxy();
        LockClient holder = db.client("b", proxy);
        Loader node = db.closing(new Loader(holder));
        try (Lease held = holder.acquire(db.request(tables.name("events")))) {
            Gate publish = proxy.holdRequest(sql -> sql.contains("MOVE PARTITION"));
            var first = inBackground(() -> node.load(into("events"), numbers("a.csv", 1), held));
            publish.awaitArrival();

            var second = inBackground(
                    () -> node.load(into("events").withTimeout(Duration.ofMillis(50)), numbers("b.csv", 2), held));

            assertThatThrownBy(() -> Fixture.get(second)).hasCauseInstanceOf(LockTimeoutException.class);
            publish.open();
            Fixture.get(first);
        }
        assertThat(tables.numbers("events")).containsExactly(1);
    }
}
