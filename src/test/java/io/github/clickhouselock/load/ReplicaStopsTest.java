package io.github.clickhouselock.load;

import static io.github.clickhouselock.load.LoadFixture.csv;
import static io.github.clickhouselock.load.ReplicaFixture.EVENTS;
import static io.github.clickhouselock.load.ReplicaFixture.NO_WINDOW;
import static io.github.clickhouselock.load.ReplicaFixture.expireLocksOf;
import static io.github.clickhouselock.load.ReplicaFixture.untilItWorks;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.load.ReplicaFixture.Node;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.NeedsReplicas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A load into three replicas is stopped at each statement in turn, and a node on another replica is then handed the same file. By
 * default that is each statement of an append that changes something. {@code -DeveryStatement} adds the reads, every mode and every kill.
 */
@NeedsReplicas
@Timeout(value = 30, unit = TimeUnit.MINUTES)
class ReplicaStopsTest {
    private static final boolean EVERY_STATEMENT = Boolean.getBoolean("everyStatement");
    private static final int MARKERS = 1_000_000;

    private final List<Integer> expected = new ArrayList<>();
    private LoadRequest request;
    private LoadMode mode;
    private boolean mayWait;
    private Stops stops;
    private Node stopping;
    private Node successor;
    private Node operator;
    private ReplicaFixture site;

    @AfterEach
    void close() {
        site.close();
    }

    enum Victim {
        REPLICA,
        KEEPER
    }

    private void start(LoadMode kind, boolean inReplicatedDatabase, boolean hasWindow) throws Exception {
        mode = kind;
        mayWait = !hasWindow;
        request = EVENTS.withMode(kind);
        site = new ReplicaFixture(inReplicatedDatabase).withEvents(kind == LoadMode.APPEND, hasWindow ? "" : NO_WINDOW);
        FaultProxy home = site.proxy(site.a);
        FaultProxy peer = site.proxy(site.b);
        ReplicaFixture.prefer(home);
        stops = new Stops(home, peer);
        stopping = site.node("stopping", home.url(), peer.url());
        successor = site.node("successor", site.c.url());
        operator = site.operator();
        operator.load(EVENTS.withIgnoreViews(true), csv("empty.csv", events(0, 0)));
        // So that a replacement of the whole table has a partition to drop in its first round too.
        site.sql(site.a, "INSERT INTO {d}.events VALUES (" + 2 * MARKERS + ", '2024-12-01', '')");
        expected.add(2 * MARKERS);
    }

    static boolean changesSomething(String sql) {
        return !Stops.isOfLock(sql)
                && !Stops.isRead(sql)
                && !sql.matches(
                        "(?s).* PULL|.*x23sync .*|CREATE TABLE IF NOT EXISTS \\S+camel_lock(_commits|_cluster_loads)?` .*");
    }

    static Stream<Arguments> loads() {
        return Stream.of(
                        Arguments.of(LoadMode.APPEND, false, false),
                        Arguments.of(LoadMode.REPLACE_PARTITIONS, true, true),
                        Arguments.of(LoadMode.REPLACE_TABLE, false, false),
                        Arguments.of(LoadMode.APPEND, true, true))
                .limit(EVERY_STATEMENT ? 4 : 1);
    }

    @ParameterizedTest
    @MethodSource("loads")
    void theRowsAreExactWhereverTheNodeStops(LoadMode kind, boolean inReplicatedDatabase, boolean hasWindow)
            throws Exception {
        start(kind, inReplicatedDatabase, hasWindow);

        List<String> met = stops.atEveryStatement(
                ReplicaStopsTest::changesSomething,
                EVERY_STATEMENT ? sql -> !changesSomething(sql) : null,
                (way, round, statement) -> stopAndTakeOver(way, round, statement, null));

        assertThat(String.join("; ", met))
                .containsSubsequence(
                        "CREATE TABLE", "FORMAT", "UPDATE", "PARTITION", "INSERT INTO", "DELETE", "DROP TABLE");
    }

    static Stream<Arguments> kills() {
        return Stream.of(
                        Arguments.of(Victim.REPLICA, LoadMode.APPEND, false, true),
                        Arguments.of(Victim.KEEPER, LoadMode.APPEND, true, false),
                        Arguments.of(Victim.REPLICA, LoadMode.APPEND, true, false),
                        Arguments.of(Victim.REPLICA, LoadMode.REPLACE_PARTITIONS, true, true),
                        Arguments.of(Victim.KEEPER, LoadMode.REPLACE_TABLE, false, true))
                .limit(EVERY_STATEMENT ? 5 : 2);
    }

    @ParameterizedTest
    @MethodSource("kills")
    void theRowsAreExactIfTheReplicaOrKeeperIsKilledAtAStatementOfThePublish(
            Victim victim, LoadMode kind, boolean inReplicatedDatabase, boolean hasWindow) throws Exception {
        start(kind, inReplicatedDatabase, hasWindow);
        int kills = 0;
        while (EVERY_STATEMENT || kills == 0) {
            AtomicBoolean isPublishing = new AtomicBoolean();
            Predicate<String> ofPublish = sql -> {
                isPublishing.compareAndSet(false, sql.contains(EVERY_STATEMENT ? "manifest = " : " PARTITION ID "));
                return isPublishing.get() && changesSomething(sql);
            };
            if (stopAndTakeOver(Stops.Way.PAUSE_BEFORE, kills, Stops.nth(kills, ofPublish), victim)
                    .isEmpty()) {
                break;
            }
            kills++;
        }
        assertThat(kills).isGreaterThanOrEqualTo(EVERY_STATEMENT ? 7 : 1);
    }

    private Optional<Stops.Stopped> stopAndTakeOver(
            Stops.Way way, int round, Predicate<String> statement, Victim victim) throws Exception {
        // So that the node knows the table, and sends the same statements in each round.
        untilItWorks(() -> stopping.load(request, csv("empty.csv", events(0, 0))));
        LoadBody file = csv(round + ".csv", events(4 * round, 4 * round + 4));
        expected.removeIf(n -> mode == LoadMode.REPLACE_TABLE || (mode == LoadMode.REPLACE_PARTITIONS && n < MARKERS));
        expected.addAll(range(4 * round, 4 * round + 4));
        Optional<Stops.Stopped> stopped = stops.stop(way, statement, () -> stopping.load(request, file));
        String where = stopped.map(Stops.Stopped::toString).orElse("no stop");
        if (stopped.isPresent()) {
            if (victim != null) {
                killDuring(stopped.get(), victim, round);
            }
            expireLocksOf("stopping", successor);
            if (victim == null) {
                successor.load(request, file);
            } else {
                takeOverAfterKill(file);
            }
        }
        // A late replacement would erase the first of these, and only one of the whole table takes the second.
        site.sql(
                site.c,
                "INSERT INTO {d}.events VALUES (" + (MARKERS / 2 + round) + ", '2025-01-01', ''), (" + (MARKERS + round)
                        + ", '2024-12-01', '')");
        expected.addAll(List.of(MARKERS / 2 + round, MARKERS + round));
        if (site.isDown(site.a)) {
            site.assertRows(where, expected, mode == LoadMode.APPEND);
            site.restart(site.a);
        }
        if (stopped.isPresent()) {
            stopped.get().resume();
        }
        expireLocksOf("stopping", successor);
        untilItWorks(() -> {
            operator.loader().cleanup("*");
            return true;
        });
        site.assertRows(where, expected, mode == LoadMode.APPEND);
        site.assertNothingIsLeft(where);
        return stopped;
    }

    /** With no window, a step that a dead replica had begun waits for that replica. */
    private void takeOverAfterKill(LoadBody file) {
        Node node = site.node("successor", site.c.url(), site.b.url(), site.a.url());
        untilItWorks(() -> {
            try {
                return node.load(request, file);
            } catch (LoadInDoubtException waits) {
                if (mayWait && site.isDown(site.a)) {
                    site.restart(site.a);
                }
                throw waits;
            }
        });
    }

    /** The statement is let go, and the kill follows within the time that it takes. */
    private void killDuring(Stops.Stopped stopped, Victim victim, int seed) {
        stopped.gate().open();
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(new SplittableRandom(seed).nextInt(60)));
        if (victim == Victim.REPLICA) {
            site.kill(site.a);
        } else {
            site.cluster.stopZooKeeper();
            site.cluster.restartZooKeeper();
            site.awaitWritable();
        }
    }
}
