package io.github.clickhouselock.store.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.queue.Row.State;
import java.util.List;
import org.junit.jupiter.api.Test;

class QueueRulesTest {
    private static final long NOW = 100_000_000;
    private static final long LEASE = 10_000_000;
    private static final Row MINE = row("mine", State.CLAIMED, NOW, 0);

    private static Row row(String slot, State state, long lockedAt, long token) {
        return new Row("sales", slot, state.versionIn(1), state, slot, "owner", lockedAt, LEASE, 0, 0, token, 1, "");
    }

    private static QueueRules.Decision verify(Row rival, long readAt) {
        return QueueRules.verify(MINE, Snapshot.of(List.of(MINE, rival), readAt));
    }

    @Test
    void aHolderThatExpiredOnlyAfterTheClaimWasMadeKeepsThatClaimOut() {
        assertThat(verify(row("rival", State.HELD, NOW - LEASE + 1, 5), NOW + LEASE / 2))
                .isInstanceOf(QueueRules.ClaimAfresh.class);
    }

    @Test
    void anExpiredHolderIsInheritedAndFenced() {
        assertThat(verify(row("rival", State.HELD, NOW - LEASE, 5), NOW))
                .isInstanceOfSatisfying(
                        QueueRules.Enter.class,
                        entry -> assertThat(entry.fences())
                                .extracting(Row::state)
                                .containsExactly(State.ABANDONED));
    }

    @Test
    void aTokenThatTheRowDoesNotRecordIsNotGranted() {
        assertThat(verify(row("rival", State.RELEASED, NOW - 1, NOW), NOW)).isInstanceOf(QueueRules.ClaimAfresh.class);
    }

    @Test
    void aDeadHolderMayHaveUsedAllTheTokensOfItsHandoffs() {
        assertThat(verify(row("rival", State.HELD, NOW - LEASE, NOW - 10), NOW))
                .isInstanceOf(QueueRules.ClaimAfresh.class);
    }

    @Test
    void aClaimStepsBackForOlderWaitersAndWaitsForYoungerClaims() {
        assertThat(verify(row("rival", State.WAITING, NOW - 1, 0), NOW)).isInstanceOf(QueueRules.StepBack.class);
        assertThat(verify(row("rival", State.WAITING, NOW + 1, 0), NOW + 1)).isInstanceOf(QueueRules.Enter.class);
        assertThat(verify(row("rival", State.CLAIMED, NOW + 1, 0), NOW + 1)).isInstanceOf(QueueRules.Settle.class);
    }
}
