package io.github.clickhouselock.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.GroupWaiter;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.support.Names;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Clients of unequal latency that ask again as soon as they have released. */
class StarvationTest {
    private static final String NAME = "sales";
    private static final long LEASE = Duration.ofSeconds(30).toNanos();
    private static final Duration RUN = Duration.ofSeconds(20);

    private World world;
    private int requests;

    static Stream<Arguments> protocolsAndRoundTrips() {
        return Stream.of(Protocol.QUEUE, Protocol.KEEPER)
                .flatMap(protocol -> Stream.of(2, 10, 25, 50).map(millis -> Arguments.of(protocol, millis)));
    }

    @ParameterizedTest
    @MethodSource("protocolsAndRoundTrips")
    void aBusyNeighbourLeavesADistantClientAThirdOfItsCycles(Protocol protocol, int roundTrip) {
        assertThat(shareBesideANeighbour(protocol, RemovedRule.NONE, roundTrip)).isGreaterThan(1 / 3.0);
    }

    @ParameterizedTest
    @MethodSource("protocolsAndRoundTrips")
    void aDistantClientGetsItsTurnsAtOneName(Protocol protocol, int roundTrip) {
        for (int permits : List.of(Sharing.EXCLUSIVE, 2)) {
            assertThat(shareOfOneName(protocol, RemovedRule.NONE, roundTrip, permits, permits))
                    .isGreaterThan(0.1);
        }
        assertThat(shareOfOneName(protocol, RemovedRule.NONE, roundTrip, Sharing.SHARED, Sharing.EXCLUSIVE))
                .isGreaterThan(0.1);
    }

    @Test
    void withoutPatchesTheDistantClientStarves() {
        RemovedRule removed = RemovedRule.PATCH_ANY_REVISION;
        assertThat(shareBesideANeighbour(Protocol.KEEPER, removed, 25)).isLessThan(0.02);
        assertThat(shareOfOneName(Protocol.KEEPER, removed, 25, 1, 1)).isLessThan(0.02);
    }

    @Test
    void nearClientsThatTakeTurnsSeldomPatch() {
        start(Protocol.KEEPER, RemovedRule.NONE);
        List<Cycler> near = Stream.generate(() -> new Cycler(NAME, Sharing.EXCLUSIVE, 0))
                .limit(5)
                .toList();
        near.forEach(cycler -> cycler.hold = Duration.ofMillis(50));
        near.forEach(Cycler::cycle);

        world.loop.runFor(RUN);

        int cycles = near.stream().mapToInt(cycler -> cycler.cycles).sum();
        assertThat(world.patches()).isLessThan(cycles / 3);
    }

    @Test
    void aGroupJoinsItsLaterLinesAsOfItsOwnArrival() {
        start(Protocol.KEEPER, RemovedRule.NONE);
        List<String> entered = new ArrayList<>();
        World.Client own = world.client("own");
        holdOnce(world.client("first"), "a", 2, entered);
        holdOnce(world.client("second"), "b", 4, entered);
        world.loop.runFor(Duration.ofSeconds(1));
        new GroupWaiter(own.engine(), List.of(() -> patient("a"), () -> patient("b")), LEASE)
                .result()
                .thenAccept(result -> {
                    entered.add("group");
                    ((GroupWaiter.All) result).holds().forEach(Hold::close);
                });
        world.loop.runFor(Duration.ofMillis(500));
        holdOnce(world.client("later"), "b", 1, entered);

        world.loop.runFor(RUN);

        assertThat(entered).endsWith("group", "b");
    }

    private AcquireRequest patient(String name) {
        return new AcquireRequest(
                new ClaimSpec(name, "r" + ++requests, LEASE, 0, 0, false, Sharing.EXCLUSIVE), LEASE, 0, 0);
    }

    private void holdOnce(World.Client client, String name, int seconds, List<String> entered) {
        client.engine().acquire(patient(name)).outcome().thenAccept(outcome -> {
            entered.add(name);
            world.loop.after(TimeUnit.SECONDS.toNanos(seconds)).thenRun(((Outcome.Acquired) outcome).hold()::close);
        });
    }

    /** Its cycles in the neighbour's bucket, as a part of its twin's in another. */
    private double shareBesideANeighbour(Protocol protocol, RemovedRule removed, int roundTrip) {
        start(protocol, removed);
        String neighbour = Names.neighbourOf(NAME, "n");
        new Cycler(neighbour, Sharing.EXCLUSIVE, 0).cycle();
        Cycler far = new Cycler(NAME, Sharing.EXCLUSIVE, roundTrip).cycle();
        Cycler twin = new Cycler("elsewhere", Sharing.EXCLUSIVE, roundTrip).cycle();
        world.loop.runFor(RUN);
        return far.failures > 0 ? 0 : far.cycles / (double) twin.cycles;
    }

    /** Its cycles, as a part of those of the busiest of three near clients. */
    private double shareOfOneName(
            Protocol protocol, RemovedRule removed, int roundTrip, int nearPermits, int farPermits) {
        start(protocol, removed);
        List<Cycler> near = Stream.generate(() -> new Cycler(NAME, nearPermits, 0).cycle())
                .limit(3)
                .toList();
        Cycler far = new Cycler(NAME, farPermits, roundTrip).cycle();
        world.loop.runFor(RUN);
        int most = near.stream().mapToInt(cycler -> cycler.cycles).max().orElseThrow();
        assertThat(near).allMatch(cycler -> cycler.cycles > most / 2);
        return far.failures > 0 ? 0 : far.cycles / (double) most;
    }

    private void start(Protocol protocol, RemovedRule removed) {
        world = new World(1, protocol, removed);
        world.heal();
    }

    private final class Cycler {
        private final World.Client client = world.client("c" + ++requests);
        private final String name;
        private final int permits;
        Duration hold = Duration.ZERO;
        int cycles;
        int failures;

        Cycler(String name, int permits, int roundTrip) {
            this.name = name;
            this.permits = permits;
            client.link().distance = Duration.ofMillis(roundTrip).dividedBy(2);
        }

        Cycler cycle() {
            ClaimSpec spec = new ClaimSpec(name, "r" + ++requests, LEASE, 0, 0, false, permits);
            client.engine()
                    .acquire(new AcquireRequest(spec, Duration.ofSeconds(3).toNanos(), 0, 0))
                    .outcome()
                    .thenAccept(outcome -> {
                        if (outcome instanceof Outcome.Acquired acquired) {
                            cycles++;
                            world.loop
                                    .after(hold.toNanos())
                                    .thenCompose(held -> acquired.hold().close())
                                    .thenRun(this::cycle);
                        } else {
                            failures++;
                            cycle();
                        }
                    });
            return this;
        }
    }
}
