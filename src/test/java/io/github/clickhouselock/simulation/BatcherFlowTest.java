package io.github.clickhouselock.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.Batcher;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** When a renewal may join the ordinary statements. */
class BatcherFlowTest {
    private static final Duration USUAL = Duration.ofMillis(20);

    private final VirtualLoop loop = new VirtualLoop();
    private Duration statementTime = USUAL;
    private final Batcher<Integer, Void> batcher =
            new Batcher<>(loop, item -> "", items -> loop.after(statementTime.toNanos()));

    @BeforeEach
    void learnTheUsualTime() {
        for (int i = 0; i < 10; i++) {
            batcher.submit(i);
            loop.runFor(USUAL.multipliedBy(2));
        }
    }

    @Test
    void itFlowsOnlyWhileAStatementIsUnderWayAndOnTime() {
        assertThat(batcher.isFlowing()).isFalse();

        statementTime = Duration.ofMinutes(1);
        batcher.submit(0);
        loop.runFor(USUAL);
        assertThat(batcher.isFlowing()).isTrue();

        loop.runFor(USUAL.multipliedBy(2));
        assertThat(batcher.isFlowing()).isFalse();
    }

    @Test
    void itDoesNotFlowWithABacklog() {
        batcher.submit(0);
        loop.runFor(USUAL.dividedBy(2));

        IntStream.range(0, 1000).forEach(batcher::submit);

        assertThat(batcher.isFlowing()).isFalse();
    }
}
