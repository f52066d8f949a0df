package io.github.clickhouselock.load;

import static io.github.clickhouselock.load.LoadFixture.csv;
import static io.github.clickhouselock.load.ReplicaFixture.EVENTS;
import static io.github.clickhouselock.load.ReplicaFixture.expireLocksOf;
import static io.github.clickhouselock.load.ReplicaFixture.untilItWorks;
import static io.github.clickhouselock.support.Warehouse.events;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.load.ReplicaFixture.Node;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.NeedsReplicas;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A load through two shards of two replicas is stopped, and a node that names the servers in another order is then handed the same file.
 * By default that is a share of the statements that change something. {@code -DeveryStatement} takes them all, in every mode.
 */
@NeedsReplicas
@Timeout(value = 30, unit = TimeUnit.MINUTES)
class ShardStopsTest {
    private static final boolean EVERY_STATEMENT = Boolean.getBoolean("everyStatement");

    /** The reads too, which takes four times as long. */
    private static final boolean EVERY_READ = Boolean.getBoolean("everyRead");

    private final ShardFixture site = new ShardFixture();
    private final List<FaultProxy> proxies =
            site.cluster.servers().stream().map(site::proxy).toList();
    private final Stops stops = new Stops(proxies.toArray(FaultProxy[]::new));
    private final Node stopping =
            site.node("stopping", proxies.stream().map(FaultProxy::url).toArray(String[]::new));
    private final Node successor = site.node("successor", site.d.url(), site.b.url(), site.c.url(), site.a.url());
    private LoadMode mode;
    private int rounds;

    /** Shards go side by side, so a statement is known by its kind, and by how many of that kind came before. */
    private record Place(String kind, int earlier) {
        Predicate<String> statement() {
            return Stops.nth(earlier, sql -> counts(sql) && Stops.kind(sql).equals(kind));
        }
    }

    @AfterEach
    void close() {
        site.close();
    }

    private static boolean counts(String sql) {
        return ReplicaStopsTest.changesSomething(sql) || (EVERY_READ && !Stops.isOfLock(sql));
    }

    private List<Place> placesOf(LoadMode kind) throws Exception {
        mode = kind;
        site.withTables(true, kind == LoadMode.APPEND, "intDiv(n, 2)");
        List.of(0, 2).forEach(home -> ReplicaFixture.prefer(proxies.get(home)));
        stopAndTakeOver(Stops.Way.CUT_BEFORE, sql -> false, null);
        List<Place> places = new CopyOnWriteArrayList<>();
        stopAndTakeOver(
                Stops.Way.CUT_BEFORE,
                sql -> {
                    if (counts(sql)) {
                        places.add(new Place(Stops.kind(sql), (int) places.stream()
                                .filter(place -> place.kind().equals(Stops.kind(sql)))
                                .count()));
                    }
                    return false;
                },
                null);
        return places;
    }

    static Stream<LoadMode> modes() {
        return Stream.of(LoadMode.values()).limit(EVERY_STATEMENT ? 3 : 1);
    }

    @ParameterizedTest
    @MethodSource("modes")
    void eachServerEndsAsAfterAPlainInsertWhereverTheNodeStops(LoadMode kind) throws Exception {
        List<Place> places = placesOf(kind).stream()
                .filter(place ->
                        EVERY_STATEMENT || (place.earlier() == 2 && place.kind().matches(".*(UPDATE|DROP).*")))
                .toList();

        List<Place> met = new ArrayList<>();
        for (Place place : places) {
            if (stopAndTakeOver(Stops.way(met.size()), place.statement(), null)) {
                met.add(place);
            }
        }

        // How often a load polls depends on timing.
        assertThat(met).hasSizeGreaterThan(EVERY_STATEMENT ? 25 : 2).containsAll(EVERY_READ ? List.of() : places);
        System.out.println("Stopped at " + met.size() + " statements");
    }

    @ParameterizedTest
    @MethodSource("modes")
    void theSameIfAReplicaIsKilledAtAStatementOfThePublish(LoadMode kind) throws Exception {
        List<Place> places = placesOf(kind).stream()
                .filter(place -> place.kind()
                        .matches(
                                EVERY_STATEMENT ? ".*(PARTITION|UNION SELECT|UPDATE WHERE|DELETE).*" : ".*PARTITION.*"))
                .limit(EVERY_STATEMENT ? Long.MAX_VALUE : 1)
                .toList();

        for (Place place : places) {
            assertThat(stopAndTakeOver(Stops.Way.PAUSE_BEFORE, place.statement(), rounds % 2 == 0 ? site.a : site.c))
                    .isTrue();
        }

        assertThat(places).isNotEmpty();
        System.out.println("Killed at " + places.size() + " statements");
    }

    private boolean stopAndTakeOver(Stops.Way way, Predicate<String> statement, LocalClickHouse victim)
            throws Exception {
        int round = rounds++;
        LoadRequest request = EVENTS.withMode(mode);
        String rows = events(4 * round, 4 * round + 4);
        LoadBody file = csv(round + ".csv", rows);
        // So that the node knows the cluster, and sends the same statements in each round. It loads nothing.
        untilItWorks(() -> stopping.loader().check(request, csv("empty.csv", "")));
        site.loadPlainly(mode, rows);

        Optional<Stops.Stopped> stopped = stops.stop(way, statement, () -> stopping.load(request, file));
        String where = stopped.map(Stops.Stopped::toString).orElse("no stop");
        if (stopped.isPresent()) {
            if (victim != null) {
                stopped.get().gate().open();
                // The kill follows within the time that the statement takes.
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(new SplittableRandom(round).nextInt(60)));
                site.kill(victim);
            }
            expireLocksOf("stopping", successor);
            untilItWorks(() -> successor.load(request, file));
            if (victim != null) {
                site.restart(victim);
            }
        }
        // A late replacement would erase the first two of these, and only one of the whole table takes the third.
        String later = "n,day,kind\n" + (1000 + 4 * round) + ",2025-01-01,x\n" + (1002 + 4 * round) + ",2025-01-01,x\n"
                + (9000 + round) + ",2024-12-01,x\n";
        List.of("events", "plain").forEach(table -> site.insert(table, later));
        if (stopped.isPresent()) {
            stopped.get().resume();
        }
        expireLocksOf("stopping", successor);
        untilItWorks(() -> {
            successor.loader().cleanup("*");
            return true;
        });
        site.assertLikePlain(where);
        site.assertNothingIsLeft(where);
        return stopped.isPresent();
    }
}
