package io.github.clickhouselock.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.support.Slow;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.ShrinkingMode;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class SimulationTest {
    private static final List<Integer> EXCLUSIVE = List.of(1);
    private static final List<List<Integer>> WORKLOADS = List.of(EXCLUSIVE, List.of(0, 0, 1), List.of(3));

    @Property(tries = 100, seed = "1", shrinking = ShrinkingMode.OFF)
    void queueIsSafeAndRecovers(@ForAll long seed) {
        assertSafe(seed, Protocol.QUEUE);
    }

    @Property(tries = 50, seed = "2", shrinking = ShrinkingMode.OFF)
    void keeperIsSafeAndRecovers(@ForAll long seed) {
        assertSafe(seed, Protocol.KEEPER);
    }

    private static void assertSafe(long seed, Protocol protocol) {
        for (List<Integer> modes : WORKLOADS) {
            Simulation run = new Simulation(seed, protocol, RemovedRule.NONE, modes).run();
            assertThat(run.violations).as("permits %s", modes).isEmpty();
            assertThat(run.grants).isNotEmpty();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    @Slow
    void theAllowedConcurrencyAndEveryKindOfHoldAreReached(Protocol protocol) {
        assertThat(runs(protocol, RemovedRule.NONE, List.of(3)).limit(20)).anyMatch(run -> run.mostTogether == 3);
        assertThat(runs(protocol, RemovedRule.NONE, List.of(0, 0, 1)).anyMatch(run -> run.mostTogether > 3))
                .isTrue();
        assertThat(runs(protocol, RemovedRule.NONE, EXCLUSIVE).limit(20))
                .anyMatch(run -> run.handoffs > 10 && run.takenFromLinger > 3);
        if (protocol == Protocol.KEEPER) {
            assertThat(runs(protocol, RemovedRule.NONE, EXCLUSIVE).limit(20).toList())
                    .anyMatch(run -> run.world.jointUpdates() > 10)
                    .anyMatch(run -> run.world.patches() > 100);
        }
        assertThat(runs(protocol, RemovedRule.NONE, EXCLUSIVE).limit(20))
                .anyMatch(run -> run.renewalsById > 0 && run.releasesById > 0 && run.overstays > 0);
        assertThat(runs(protocol, RemovedRule.NONE, List.of(0, 0, 1)).limit(20))
                .anyMatch(run -> run.exclusivesBehindOwnSharers > 0);
    }

    @ParameterizedTest
    @CsvSource({
        "QUEUE,VERIFY,overlap",
        "QUEUE,TIME_BEFORE_READ,overlap",
        "QUEUE,READ_BACK,overlap",
        "QUEUE,CARRY_TOKEN,token",
        "KEEPER,COMPARE_CLAIMS,overlap",
        "KEEPER,COMPARE_EVERY_BUCKET,overlap",
        "KEEPER,COMPARE_AND_SET,overlap",
        "KEEPER,WATCH_CLAIMS,overlap"
    })
    void aProtocolWithARuleRemovedIsCaught(Protocol protocol, RemovedRule rule, String violation) {
        assertThat(runs(protocol, rule, EXCLUSIVE)
                        .flatMap(run -> run.violations.stream())
                        .filter(found -> found.startsWith(violation))
                        .findFirst())
                .isPresent();
    }

    @Test
    void underKeeperAClientsOwnRenewalsFailNoneOfItsUpdates() {
        World world = new World(1, Protocol.KEEPER, RemovedRule.NONE);
        world.heal();
        World.Client client = world.client("a");
        long lease = Duration.ofSeconds(3).toNanos();
        List<CompletableFuture<Outcome>> holds = new ArrayList<>();
        for (int i = 0; i < 1500; i++) {
            ClaimSpec spec = new ClaimSpec("n" + i, "r" + i, lease, 0, 0, false, 1);
            holds.add(client.engine()
                    .acquire(new AcquireRequest(spec, lease, 0, 0))
                    .outcome());
            world.loop.runFor(Duration.ofMillis(2));
        }
        world.loop.runFor(Duration.ofSeconds(1));

        assertThat(holds)
                .allMatch(hold -> hold.getNow(null) instanceof Outcome.Acquired acquired
                        && acquired.hold().isValid());
        assertThat(client.link().staleUpdates).isZero();
    }

    private static Stream<Simulation> runs(Protocol protocol, RemovedRule rule, List<Integer> modes) {
        return IntStream.range(0, 300).mapToObj(seed -> new Simulation(seed, protocol, rule, modes).run());
    }
}
