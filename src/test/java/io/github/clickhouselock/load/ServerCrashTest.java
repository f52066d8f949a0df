package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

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
        // It only keeps a fast load from ending before the kill.
        Gate ledger = first.holdRequest(sql -> sql.contains("'loaded'"));
        inBackground(() -> crashing.load(request, file));
        await().pollInterval(Duration.ofMillis(1)).until(() -> tables.count("events") >= partitionsDone);
        crash();
        ledger.withdraw();
        System.out.println("The kill left " + tables.count("events") + " of 100 partitions published");

        successor.load(request, file);

        assertThat(tables.numbers("events")).isEqualTo(range(0, 100));
        if (mode == LoadMode.APPEND) {
            assertThat(tables.numbers("copy")).isEqualTo(range(0, 100));
        }
        assertThat(tables.leftovers()).isEmpty();
    }

    @Test
    void aCopyOfAMoveThatArrivesAfterTheRestartDoesNothingThoughItsLeaseIsValid() throws Exception {
        tables.with(EVENTS);
        Gate publish = first.holdRequest(sql -> sql.contains("MOVE PARTITION"));
        inBackground(() -> crashing.load(into("events"), csv("a.csv", events(0, 4))));
        String copy = publish.awaitArrival();
        // The uptime is in whole seconds.
        Instant planned = db.serverTime();
        await().until(() -> db.serverTime().isAfter(planned.plusSeconds(1)));
        first.cut();
        server.restart();

        assertThat(tables.resend(copy)).contains("Exception: The server was restarted");
        assertThat(tables.count("events")).isZero();
        publish.open();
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

    @Test
    void rowsThatAreInBothTablesAreNotMovedAgainUnlessTheirPartHasNoIdentity() throws Exception {
        crashWithinAMove("INSERT INTO {t}events VALUES (101, '2025-01-01', '')", "OPTIMIZE TABLE {t}events FINAL");
        loadAgain();
        assertThat(tables.numbers("events")).containsExactly(0, 1, 2, 3, 100, 101);

        tables.sql("DROP TABLE {t}events");
        loader.forgetAll(tables.name("events"), "");
        first.heal();
        first.rewrite(sql -> sql.replace("assign_part_uuids = 1", "assign_part_uuids = 0"));
        crashWithinAMove();
        assertThatThrownBy(this::loadAgain).isInstanceOf(LoadInDoubtException.class);
    }

    @Test
    void aMergedPartThatWasAttachedAgainDoesNotPassForAFreshInsert() throws Exception {
        crashWithinAMove("ALTER TABLE {t}events MODIFY SETTING old_parts_lifetime = 0");
        tables.with(
                "OPTIMIZE TABLE {t}events FINAL",
                "ALTER TABLE {t}events DETACH PARTITION 202501",
                "ALTER TABLE {t}events ATTACH PARTITION 202501");
        await().until(() -> {
            tables.sql("ALTER TABLE {t}events DROP PARTITION ID 'none'");
            return tables.sql("SELECT count() FROM system.parts WHERE table = '" + tables.name("events")
                            + "' AND NOT empty(uuid)")
                    .equals("0");
        });

        assertThatThrownBy(this::loadAgain)
                .isInstanceOf(LoadInDoubtException.class)
                .hasMessageContainingAll("restarted", "Undecided: [202501_", "loads settle");

        successor.settle(tables.name("events"), "a.csv", Settlement.ALREADY_LOADED);
        assertThat(tables.numbers("events")).containsExactly(0, 1, 2, 3, 100);
        assertThat(tables.leftovers()).isEmpty();
        assertThat(loadAgain().skipped()).isTrue();
    }

    /** {@code -Dkills=100} makes a soak of it. */
    @Test
    @Timeout(value = 30, unit = TimeUnit.MINUTES)
    void killsAimedAtThePublishLeaveSummingViewsExactBesideOtherWriters() throws Exception {
        int kills = Integer.getInteger("kills", 4);
        tables.with(
                "CREATE TABLE {t}events (n UInt32, day Date, kind String) ENGINE = MergeTree PARTITION BY n % 8 ORDER BY n",
                "CREATE TABLE {t}total (kind String, c UInt64) ENGINE = SummingMergeTree ORDER BY kind",
                "CREATE TABLE {t}split (kind String, part UInt8, c UInt64) ENGINE = SummingMergeTree PARTITION BY part ORDER BY kind",
                "CREATE MATERIALIZED VIEW {t}to_total TO {t}total AS SELECT kind, count() AS c FROM {t}events GROUP BY kind",
                "CREATE MATERIALIZED VIEW {t}to_split TO {t}split AS SELECT kind, n % 4 AS part, count() AS c FROM {t}events GROUP BY kind, part");
        ScheduledExecutorService writer = Executors.newSingleThreadScheduledExecutor();
        db.closing(writer::shutdownNow);
        Runnable write = () -> {
            try {
                tables.sql("INSERT INTO {t}events SELECT number, today(), 'other' FROM numbers(8)");
            } catch (IllegalStateException serverIsDown) {
                // The next insert finds it up again.
            }
        };
        writer.scheduleAtFixedRate(write, 0, 500, TimeUnit.MILLISECONDS);
        Random random = new Random(Long.getLong("seed", 1));
        int doubts = 0;
        for (int i = 0; i < kills; i++) {
            LoadBody file = csv(i + ".csv", events(16 * i, 16 * i + 16));
            FaultProxy link = new FaultProxy(server.url());
            try (link;
                    LockClient node = db.client("b", link);
                    Loader dying = new Loader(node)) {
                String aim = moveInto(List.of("events", "total", "split").get(i % 3));
                Gate publish = link.holdRequest(sql -> sql.contains(aim));
                Gate ledger = link.holdRequest(sql -> sql.contains("'loaded'"));
                inBackground(() -> dying.load(into("events"), file));
                publish.awaitArrival();
                publish.open();
                LockSupport.parkNanos(TimeUnit.MICROSECONDS.toNanos(random.nextInt(Integer.getInteger("aim", 30_000))));
                server.kill();
                link.cut();
                server.restart();
                ledger.withdraw();
                expireLocksOf("b");
            }
            write.run();
            if (catchThrowable(() -> successor.load(into("events"), file)) instanceof LoadInDoubtException doubt) {
                doubts++;
                settleByTheRunbook(i, doubt.getMessage());
            }
            assertThat(successor.load(into("events"), file).skipped()).isTrue();
        }

        long inBoth = second.statements().stream()
                .filter(sql -> sql.contains(" DROP PART '"))
                .count();
        System.out.println(kills + " kills: " + inBoth + " left parts in both tables, and " + doubts + " a doubt");
        assertThat(tables.sql("SELECT count(), uniqExact(n) FROM {t}events WHERE kind = 'click'"))
                .isEqualTo(16 * kills + "\t" + 16 * kills);
        assertThat(tables.sql("SELECT sum(c) FROM {t}total WHERE kind = 'click'"))
                .isEqualTo("" + 16 * kills);
        assertThat(tables.sql("SELECT sum(c) FROM {t}split WHERE kind = 'click' GROUP BY part")
                        .lines())
                .containsOnly("" + 4 * kills)
                .hasSize(4);
        assertThat(doubts).isLessThanOrEqualTo((kills + 49) / 50);
        assertThat(tables.leftovers()).isEmpty();
    }

    /** For each undecided part, it looks whether its partition has what all loads so far should have put there. */
    private void settleByTheRunbook(int load, String doubt) throws InterruptedException {
        for (String part : doubt.replaceAll(".*Undecided: \\[(.*?)].*", "$1").split(", ", -1)) {
            String table = !part.contains(":") ? "events" : part.contains(":all_") ? "total" : "split";
            String partition = part.replaceAll("^(t\\d+:)?([^_]+)_.*", "$2");
            long rows = Long.parseLong(tables.sql("SELECT " + (table.equals("events") ? "count()" : "sum(c)")
                    + " FROM {t}" + table + " WHERE kind = 'click' AND _partition_id = '" + partition + "'"));
            boolean isIn = rows
                    == (load + 1L)
                            * Map.of("events", 2, "total", 16, "split", 4).get(table);
            successor.settle(
                    tables.name("events"), load + ".csv", part, isIn ? Settlement.ALREADY_LOADED : Settlement.PUBLISH);
        }
    }
}
