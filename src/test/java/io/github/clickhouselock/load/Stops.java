package io.github.clickhouselock.load;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Gate;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Stops a node at each statement of a load in turn, and shows that it has met them all. */
final class Stops {
    /** By default the four ways take turns, since each at every statement takes four times as long. */
    static final boolean EVERY_WAY = Boolean.getBoolean("everyStop");

    private static final int FEWEST_OF_LOCKS = 4;

    private final List<FaultProxy> proxies;

    enum Way {
        CUT_BEFORE,
        CUT_AFTER,
        PAUSE_BEFORE,
        PAUSE_AFTER;

        boolean cuts() {
            return this == CUT_BEFORE || this == CUT_AFTER;
        }
    }

    /** Runs a load with {@link #stop}, and checks what another node makes of it. Returns where it stopped. */
    interface Round {
        Optional<Stopped> run(Way way, int number, Predicate<String> statement) throws Exception;
    }

    /** A node that stands still, and the load that it has begun. */
    record Stopped(List<FaultProxy> proxies, Way way, Gate gate, CompletableFuture<LoadResult> load) {
        void resume() throws Exception {
            proxies.forEach(FaultProxy::heal);
            if (!way.cuts()) {
                gate.open();
            }
            load.handle((result, failure) -> true).get(2, TimeUnit.MINUTES);
        }

        @Override
        public String toString() {
            return way + " " + gate.awaitArrival();
        }
    }

    /** The node has one to each server that it names. */
    Stops(FaultProxy... proxies) {
        this.proxies = List.of(proxies);
    }

    /** Empty if the load ended without reaching the statement. */
    Optional<Stopped> stop(Way way, Predicate<String> statement, Callable<LoadResult> work) throws Exception {
        var reached = new CompletableFuture<Optional<FaultProxy>>();
        Map<FaultProxy, Gate> gates = new HashMap<>();
        for (FaultProxy proxy : proxies) {
            Predicate<String> once = sql -> {
                synchronized (reached) {
                    if (reached.isDone() || !statement.test(sql)) {
                        return false;
                    }
                    // Its other threads stop too, and so does this one if it gives up waiting.
                    proxies.forEach(way.cuts() ? FaultProxy::cut : FaultProxy::stall);
                    return reached.complete(Optional.of(proxy));
                }
            };
            gates.put(
                    proxy,
                    way == Way.CUT_BEFORE || way == Way.PAUSE_BEFORE ? proxy.holdRequest(once) : proxy.holdReply(once));
        }
        var load = LoadFixture.inBackground(work);
        load.whenComplete((result, failure) -> {
            synchronized (reached) {
                reached.complete(Optional.empty());
            }
        });
        Optional<Gate> gate = reached.get(1, TimeUnit.MINUTES).map(gates::remove);
        gates.values().forEach(Gate::withdraw);
        if (gate.isEmpty()) {
            load.join();
            return Optional.empty();
        }
        gate.get().awaitArrival();
        for (FaultProxy proxy : way.cuts() ? proxies : List.<FaultProxy>of()) {
            proxy.closeConnections();
        }
        return Optional.of(new Stopped(proxies, way, gate.get(), load));
    }

    /** The node dies just before the first statement with this text reaches a server. */
    void dieAt(String statement, Callable<LoadResult> work) throws Exception {
        assertThat(stop(Way.CUT_BEFORE, sql -> sql.contains(statement), work)).isPresent();
    }

    /** Only the lock's statements have their settings in their text. How many it sends depends on timing. */
    static boolean isOfLock(String sql) {
        return sql.contains("async_insert=0");
    }

    static boolean isRead(String sql) {
        return sql.matches("(?s)(SELECT|DESCRIBE|CHECK) .*");
    }

    /**
     * Stops at each of the statements that every load sends alike, and then at each of the {@code others}, unless that is null.
     * Returns the first, without what differs between two loads.
     */
    List<String> atEveryStatement(Predicate<String> isAlike, Predicate<String> others, Round round) throws Exception {
        List<String> sent = new CopyOnWriteArrayList<>();
        round.run(Way.CUT_BEFORE, 0, sql -> {
            if (isAlike.test(sql)) {
                sent.add(kind(sql));
            }
            return false;
        });
        int rounds = 1;
        for (int shift = 0; shift < (EVERY_WAY ? Way.values().length : 1); shift++) {
            List<String> met = new ArrayList<>();
            for (int i = 0; i < sent.size(); i++) {
                round.run(way(i + shift), rounds++, nth(i, isAlike))
                        .ifPresent(stopped -> met.add(kind(stopped.gate().awaitArrival())));
            }
            assertThat(met).isEqualTo(sent);
            if (others != null) {
                int more = 0;
                while (round.run(way(more + shift), rounds++, nth(more, others)).isPresent()) {
                    more++;
                }
                assertThat(more).isGreaterThanOrEqualTo(FEWEST_OF_LOCKS);
            }
        }
        return sent;
    }

    static Way way(int turn) {
        return Way.values()[turn % Way.values().length];
    }

    static Predicate<String> nth(int place, Predicate<String> counts) {
        AtomicInteger seen = new AtomicInteger();
        return sql -> counts.test(sql) && seen.getAndIncrement() == place;
    }

    static String kind(String sql) {
        return Pattern.compile("\\b[A-Z]{4,}\\b")
                .matcher(sql)
                .results()
                .map(MatchResult::group)
                .collect(Collectors.joining(" "));
    }
}
