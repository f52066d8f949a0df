package io.github.clickhouselock.simulation.loads;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.support.Slow;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class LoadSimulationTest {
    private static final int HISTORIES = Integer.getInteger("histories", 10_000);

    private final PrintStream log = System.err;

    @BeforeEach
    void silenceTheLoadersLog() {
        System.setErr(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8));
    }

    @AfterEach
    void restoreTheLog() {
        System.setErr(log);
    }

    private static Optional<String> firstViolation(RemovedRule removed, boolean onReplicas) {
        return LongStream.range(0, onReplicas ? HISTORIES * 3 / 10 : HISTORIES)
                .mapToObj(seed -> Optional.ofNullable(new LoadHistory(seed, removed, onReplicas).run().violation)
                        .map(violation -> "seed " + seed + ": " + violation))
                .flatMap(Optional::stream)
                .findFirst();
    }

    @Test
    void everyLoadLandsExactlyOnceOnOneServer() {
        assertThat(firstViolation(RemovedRule.NONE, false)).isEmpty();
    }

    @Test
    @Slow
    void everyLoadLandsExactlyOnceOnReplicas() {
        assertThat(firstViolation(RemovedRule.NONE, true)).isEmpty();
    }

    @Slow
    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "NONE")
    void theSameHistoriesShowAFaultWhenARuleIsRemoved(RemovedRule removed) {
        assertThat(firstViolation(removed, removed.isOfReplicas())).isPresent();
    }

    @Test
    void aSeedRepeatsItsHistoryAndSomeEndInDoubt() {
        Supplier<List<Integer>> doubts = () -> LongStream.range(0, 300)
                .mapToObj(seed -> new LoadHistory(seed, RemovedRule.NONE, seed % 2 == 0).run().doubts)
                .toList();
        assertThat(doubts.get()).isEqualTo(doubts.get()).anyMatch(count -> count > 0);
    }

    @Test
    void someHistoriesShareACommit() {
        assertThat(LongStream.range(0, 100)
                        .mapToObj(seed -> new LoadHistory(seed, RemovedRule.NONE, false).run().sharedCommits))
                .anyMatch(count -> count > 0);
    }
}
