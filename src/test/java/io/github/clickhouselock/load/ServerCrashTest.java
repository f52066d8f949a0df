package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The server gets {@code kill -9} during a publish, and another node is handed the file once it is back. */
@Slow
class ServerCrashTest extends LoadFixture {
    private static LocalClickHouse server;

    private final FaultProxy first = db.proxy();
    private final FaultProxy second = db.proxy();
    private final Loader crashing = loaderBehind(first);
    private final Loader successor = db.closing(new Loader(db.client("successor", second)));

    @BeforeAll
    static void start() {
        server = LocalClickHouse.start();
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @Override
    Fixture fixture() {
        return new Fixture(Protocol.QUEUE, server);
    }

    private void crash() throws IOException {
        first.cut();
        server.restart();
        first.closeConnections();
        expireLocksOf("b");
    }

    @ParameterizedTest
    @CsvSource({"APPEND,1", "APPEND,25", "APPEND,50", "REPLACE_PARTITIONS,20", "REPLACE_TABLE,20"})
    void aKillInTheMiddleOfThePublishingStatementLeavesTheRowsExact(LoadMode mode, int partitionsDone)
            throws Exception {
        tables.with(EVENTS.replace("toYYYYMM(day)", "n % 100")
                + " SETTINGS fsync_after_insert = 1, fsync_part_directory = 1");
        if (mode == LoadMode.APPEND) {
            tables.withViews();
        }
        LoadRequest request = into("events").withMode(mode);
        LoadBody file = csv("a.csv", events(0, 100));
        first.holdRequest(sql -> sql.contains("'loaded'"));
        inBackground(() -> crashing.load(request, file));
        await().pollInterval(Duration.ofMillis(1)).until(() -> tables.count("events") >= partitionsDone);
        crash();
        System.out.println("The kill left " + tables.count("events") + " of 100 partitions published");

        successor.load(request, file);

        assertThat(tables.numbers("events")).isEqualTo(range(0, 100));
        if (mode == LoadMode.APPEND) {
            assertThat(tables.numbers("copy")).isEqualTo(range(0, 100));
        }
        assertThat(tables.leftovers()).isEmpty();
    }

    /** What a kill inside a move leaves: January's rows are in both tables. */
    private void crashWithinAMove(String... meanwhile) throws Exception {
        tables.with(EVENTS, "INSERT INTO {t}events VALUES (100, '2025-01-01', '')");
        Gate publish = first.holdRequest(sql -> sql.contains("MOVE PARTITION"));
        inBackground(() -> crashing.load(into("events"), csv("a.csv", events(0, 4))));
        publish.awaitArrival();
        tables.sql("ALTER TABLE {t}events ATTACH PARTITION 202501 FROM " + db.database + "."
                + tables.leftovers().get(0));
        tables.with(meanwhile);
        crash();
    }

    private LoadResult loadAgain() throws InterruptedException {
        return successor.load(into("events"), csv("a.csv", events(0, 4)));
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void rowsThatAreInBothTablesAreNotMovedAgainUnlessTheRestartGoesUnnoticed(boolean noticed) throws Exception {
        if (!noticed) {
            Stream.of(first, second).forEach(proxy -> proxy.rewrite(sql -> sql.replace("uptime()", "toUInt32(now())")));
        }
        crashWithinAMove("INSERT INTO {t}events VALUES (101, '2025-02-01', '')");

        loadAgain();

        assertThat(tables.numbers("events"))
                .isEqualTo(noticed ? List.of(0, 1, 2, 3, 100, 101) : List.of(0, 0, 1, 2, 2, 3, 100, 101));
    }

    private static String[] mergedAfter(String... statements) {
        return Stream.concat(
                        Stream.of(statements),
                        Stream.of(
                                "ALTER TABLE {t}events MODIFY SETTING old_parts_lifetime = 0",
                                "OPTIMIZE TABLE {t}events FINAL",
                                "ALTER TABLE {t}events DETACH PARTITION 202501",
                                "ALTER TABLE {t}events ATTACH PARTITION 202501"))
                .toArray(String[]::new);
    }

    private void awaitOnlyMergedParts() {
        await().atMost(Duration.ofMinutes(1))
                .until(() -> tables.sql("SELECT count() FROM system.parts WHERE table = '" + tables.name("events")
                                + "' AND NOT active AND rows > 0")
                        .equals("0"));
    }

    @Test
    void afterAMergeTheRowsThemselvesTell() throws Exception {
        crashWithinAMove(mergedAfter());
        awaitOnlyMergedParts();

        assertThat(loadAgain().skipped()).isTrue();
        assertThat(tables.numbers("events")).containsExactly(0, 1, 2, 3, 100);
    }

    @Test
    void afterAnOutsideInsertAndAMergeItIsInDoubtWithItsRowsKept() throws Exception {
        crashWithinAMove(mergedAfter("INSERT INTO {t}events VALUES (102, '2025-01-01', '')"));
        awaitOnlyMergedParts();

        assertThatThrownBy(this::loadAgain)
                .isInstanceOf(LoadInDoubtException.class)
                .hasMessageContainingAll("restarted", "partitions [202501]", "loads settle");
        assertThat(tables.sql("SELECT n FROM " + db.database + "."
                        + tables.leftovers().get(0) + " ORDER BY n"))
                .isEqualTo("0\n2");

        assertThatThrownBy(() -> successor.settle(tables.name("events"), "a.csv", Settlement.DISCARD))
                .hasMessageContaining("would double");
        successor.settle(tables.name("events"), "a.csv", Settlement.ALREADY_LOADED);
        assertThat(tables.numbers("events")).containsExactly(0, 1, 2, 3, 100, 102);
        assertThat(tables.leftovers()).isEmpty();
        assertThat(loadAgain().skipped()).isTrue();
    }
}
