package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** A file comes again, after people have mended, renamed or emptied its table. */
class SkipTest extends LoadFixture {
    private final LoadRequest months = into("events").withMode(LoadMode.REPLACE_PARTITIONS);

    @BeforeEach
    void createTable() {
        tables.with(EVENTS);
    }

    @AfterEach
    void nothingIsLeft() {
        assertThat(tables.leftovers()).isEmpty();
    }

    private static LoadBody file(String name, int from, int to) {
        return csv(name, events(from, to));
    }

    /** As a release that kept nothing but ids would have left the ledger. */
    private void keepOnlyIds() {
        tables.sql("ALTER TABLE " + db.qualified()
                + "_loads DELETE WHERE startsWith(target, '#') SETTINGS mutations_sync = 1");
    }

    private void assertAsks(ThrowingCallable load) {
        assertThatThrownBy(load)
                .isInstanceOf(LoadInDoubtException.class)
                .hasMessageContainingAll("loads forget", "loads settle", "--already-loaded");
    }

    @ParameterizedTest
    @EnumSource(names = {"REPLACE_PARTITIONS", "REPLACE_TABLE"})
    void theFilesOfOneReplacementAreAllLoadedOrNone(LoadMode mode) throws Exception {
        LoadRequest request = into("events").withMode(mode);
        append("old.csv", 100, 102);
        List<LoadBody> files = List.of(file("a.csv", 0, 2), file("b.csv", 2, 5), file("c.csv", 5, 6));

        assertThatThrownBy(() -> loader.replace(request, List.of(files.get(0), csv("bad.csv", "n,day,kind\nx,y,z"))))
                .hasMessageContaining("'bad.csv'");
        assertThat(tables.numbers("events")).containsExactly(100, 101);

        assertThat(loader.replace(request, files)).extracting(LoadResult::rows).containsExactly(2L, 3L, 1L);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6));
        assertThat(loader.replace(request, files)).allMatch(LoadResult::skipped);

        assertThat(loader.replace(request, List.of(files.get(0), file("b.csv", 2, 4))))
                .noneMatch(LoadResult::skipped);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void filesThatReplacedEachOtherAreLoadedWhenTheyComeTogether(boolean ofEarlierRelease) throws Exception {
        List<LoadBody> files = List.of(file("a.csv", 0, 2), file("b.csv", 2, 4));
        for (LoadBody file : files) {
            loader.load(months, file);
        }
        if (ofEarlierRelease) {
            keepOnlyIds();
        }

        assertThat(loader.load(months, files.get(0)).skipped()).isTrue();
        loader.replace(months, files);

        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));
    }

    @Test
    void anAppendedFileReplacesWhenItIsToldTo() throws Exception {
        append("a.csv", 0, 2);
        append("b.csv", 2, 4);

        assertThat(loader.load(months, file("a.csv", 0, 2)).rows()).isEqualTo(2);

        assertThat(tables.numbers("events")).isEqualTo(range(0, 2));
        assertThat(append("a.csv", 0, 2).skipped()).isTrue();
        loader.load(months, file("c.csv", 4, 6));
        assertAsks(() -> append("a.csv", 0, 2));
    }

    @Test
    void aDroppedPartitionIsReplacedAgainUnlessThatWouldEraseNewerRows() throws Exception {
        loader.load(months, file("a.csv", 0, 4));
        tables.sql("ALTER TABLE {t}events DROP PARTITION 202501");
        assertThat(loader.load(months, file("a.csv", 0, 4)).skipped()).isFalse();
        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));

        tables.with(
                "ALTER TABLE {t}events DROP PARTITION 202501", "INSERT INTO {t}events VALUES (9, '2025-02-01', '')");
        assertAsks(() -> loader.load(months, file("a.csv", 0, 4)));
        assertThat(settle("a.csv", Settlement.ALREADY_LOADED)).isTrue();
        assertThat(loader.load(months, file("a.csv", 0, 4)).skipped()).isTrue();
        assertThat(tables.numbers("events")).containsExactly(1, 3, 9);
    }

    @Test
    void aDroppedPartitionIsNoticedInTheLedgerOfAnEarlierRelease() throws Exception {
        loader.load(months, file("january.csv", 0, 1));
        loader.load(months, file("february.csv", 1, 2));
        keepOnlyIds();
        tables.sql("ALTER TABLE {t}events DROP PARTITION 202501");

        assertThat(loader.load(months, file("february.csv", 1, 2)).skipped()).isTrue();
        assertThat(loader.load(months, file("january.csv", 0, 1)).skipped()).isFalse();
        assertThat(tables.numbers("events")).containsExactly(0, 1);
    }

    @Test
    void aQueryThatFoundNoRowsRunsAgain() throws Exception {
        tables.sql("CREATE TABLE {t}source AS {t}events");
        LoadBody window = LoadBody.query("SELECT * FROM " + tables.name("source"));
        loader.load(into("events").withId("w"), window);
        tables.sql("INSERT INTO {t}source VALUES (1, '2025-01-01', '')");

        assertThat(loader.load(into("events").withId("w"), window).rows()).isEqualTo(1);
        assertThat(loader.load(into("events").withId("w"), window).skipped()).isTrue();
    }

    @ParameterizedTest
    @CsvSource({
        "TRUNCATE TABLE {t}events,false",
        "TRUNCATE TABLE {t}events,true",
        "DROP TABLE {t}events,false",
        "DELETE FROM {t}events WHERE 1,false"
    })
    void theFilesOfAnEmptiedTableAreNeverSkippedInSilence(String emptying, boolean ofEarlierRelease) throws Exception {
        append("a.csv", 0, 2);
        append("b.csv", 2, 4);
        if (ofEarlierRelease) {
            keepOnlyIds();
        }
        tables.with(emptying, EVENTS.replace("CREATE TABLE", "CREATE TABLE IF NOT EXISTS"));

        assertAsks(() -> append("a.csv", 0, 2));
        assertThat(loader.forget(tables.name("events"), "a.csv")).isTrue();
        append("a.csv", 0, 2);
        assertThat(append("a.csv", 0, 2).skipped()).isTrue();
        assertAsks(() -> append("b.csv", 2, 4));

        assertThat(loader.forgetAll(tables.name("events"), "b")).isEqualTo(1);
        append("b.csv", 2, 4);
        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));
        assertThat(loader.forgetAll(tables.name("events"), "")).isEqualTo(2);
        assertThat(ledger()).isEmpty();
    }

    @Test
    void rowsThatCameAfterATruncateDoNotHideItAndTheQuestionNamesTheViews() throws Exception {
        tables.withViews();
        append("a.csv", 0, 2);
        tables.with("TRUNCATE TABLE {t}events", "INSERT INTO {t}events VALUES (9, '2025-01-01', '')");

        assertThatThrownBy(() -> append("a.csv", 0, 2))
                .hasMessageContainingAll(tables.name("copy"), tables.name("total"), "--all");
        assertThat(tables.numbers("copy")).containsExactly(0, 1, 9);
    }

    @Test
    void aRetryStillSkipsOnceOldPartitionsHaveBeenDroppedOrTheTableReplaced() throws Exception {
        append("a.csv", 0, 1);
        append("b.csv", 1, 2);
        tables.sql("ALTER TABLE {t}events DROP PARTITION 202501");
        assertThat(append("a.csv", 0, 1).skipped()).isTrue();

        LoadRequest whole = into("events").withMode(LoadMode.REPLACE_TABLE);
        loader.load(whole, file("c.csv", 2, 4));
        loader.load(whole, file("d.csv", 4, 6));
        assertThat(append("b.csv", 1, 2).skipped()).isTrue();
        assertThat(loader.load(whole, file("c.csv", 2, 4)).skipped()).isTrue();
    }

    @Test
    void theLedgerFollowsARenamedTableWhoeverTakesItsName() throws Exception {
        append("a.csv", 0, 2);
        append("forgotten.csv", 2, 3);
        keepOnlyIds();
        append("b.csv", 3, 5);
        loader.forget(tables.name("events"), "forgotten.csv");
        tables.with("RENAME TABLE {t}events TO {t}moved", EVENTS);
        assertAsks(() -> append("a.csv", 0, 2));
        loader.forgetAll(tables.name("events"), "");
        append("c.csv", 5, 6);

        for (String name : List.of("moved", "again")) {
            assertThat(loader.load(into(name), file("a.csv", 0, 2)).skipped()).isTrue();
            assertThat(loader.load(into(name), file("b.csv", 3, 5)).skipped()).isTrue();
            assertThat(loader.list(tables.name(name), ""))
                    .extracting(LoadRecord::id)
                    .containsExactly("a.csv", "b.csv");
            tables.sql("RENAME TABLE {t}" + name + " TO {t}" + (name.equals("moved") ? "again" : "last"));
        }
        assertThat(loader.load(into("last"), file("c.csv", 5, 6)).skipped()).isFalse();
        assertThat(tables.numbers("last")).isEqualTo(range(0, 6));
    }

    @Test
    void afterAnExchangeWithACopyOneAnswerCoversEveryFile() throws Exception {
        append("a.csv", 0, 2);
        append("b.csv", 2, 4);
        tables.with(
                "CREATE TABLE {t}twin AS {t}events",
                "INSERT INTO {t}twin SELECT * FROM {t}events",
                "EXCHANGE TABLES {t}events AND {t}twin");

        assertAsks(() -> append("a.csv", 0, 2));
        assertThat(settle("a.csv", Settlement.ALREADY_LOADED)).isTrue();

        assertThat(append("b.csv", 2, 4).skipped()).isTrue();
        assertThat(settle("b.csv", Settlement.ALREADY_LOADED)).isFalse();
        assertThat(loader.load(into("twin"), file("a.csv", 0, 2)).skipped()).isTrue();
        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));
    }

    @Test
    void aFileWhosePathEndsInALoadedIdIsSkippedIfItsContentIsTheSame(@TempDir Path folder) throws Exception {
        Path file = Files.createDirectories(folder.resolve("done/2025")).resolve("a.csv");
        append("2025/a.csv", 0, 2);

        assertThat(loader.load(into("events"), LoadBody.file(Files.writeString(file, events(0, 2))))
                        .skipped())
                .isTrue();
        assertThat(loader.load(into("events"), LoadBody.file(Files.writeString(file, events(2, 4))))
                        .skipped())
                .isFalse();

        assertThat(ledger()).extracting(LoadRecord::id).containsExactly("2025/a.csv", "a.csv");
    }
}
