package io.github.clickhouselock.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.queue.QueueStore;
import io.github.clickhouselock.store.queue.QueueTable;
import io.github.clickhouselock.store.queue.Row;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** A detached hold is taken up by its id only if nobody can have succeeded it. */
class QueueAdoptionTest {
    private static final long SECOND = 1_000_000;

    private final VirtualLoop loop = new VirtualLoop();
    private final long now = loop.serverTime();

    private Row renewal(String id, long hadToLandBefore) {
        return new Row("sales", id, 1, Row.State.HELD, id, "a", now, 60 * SECOND, hadToLandBefore, now, 1, 1, "");
    }

    private CompletableFuture<Boolean> isAdopted(Row... rows) {
        Link link = new Link(loop, new Random(1));
        link.faulty = false;
        QueueTable table = new SimulatedQueueTable(link, List.of(rows), RemovedRule.NONE, "b", Set.of());
        CompletableFuture<Boolean> adopted =
                new QueueStore(loop, table, "b", "b").adopt("sales", "d-1").thenApply(Optional::isPresent);
        loop.runFor(Duration.ofSeconds(5));
        return adopted;
    }

    @Test
    void aRenewalCountsOnlyIfItLandedBeforeTheExpiry() {
        assertThat(isAdopted(renewal("d-1", now + 1))).isCompletedWithValue(true);
        assertThat(isAdopted(renewal("d-1", now))).isCompletedWithValue(false);
    }

    @Test
    void aHoldBesideAnotherLiveClaimIsNotAdopted() {
        assertThat(isAdopted(renewal("d-1", now + 1), renewal("successor", now + 1)))
                .isCompletedExceptionally();
    }
}
