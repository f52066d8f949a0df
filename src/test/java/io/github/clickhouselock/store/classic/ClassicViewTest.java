package io.github.clickhouselock.store.classic;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.classic.ClassicView.Decision;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class ClassicViewTest {
    private static final long SECOND = 1_000_000;
    private static final ClassicRow MINE = row("m", 100 * SECOND);

    private static ClassicRow row(String id, long lockedAt) {
        return new ClassicRow("sales", ClassicRow.lockId(id, TimeUnit.SECONDS.toNanos(10), false, "owner"), lockedAt);
    }

    private static Decision decide(ClassicRow... rows) {
        return new ClassicView(List.of(rows), 100 * SECOND).decide(MINE.lockId());
    }

    @Test
    void onlyAClaimThatIsAloneEnters() {
        assertThat(decide(MINE)).isEqualTo(Decision.ENTER);
        assertThat(decide(MINE, row("z", 99 * SECOND))).isEqualTo(Decision.WAIT_FOR_RIVALS);
        assertThat(decide(MINE, row("a", 99 * SECOND))).isEqualTo(Decision.WITHDRAW);
    }

    @Test
    void aClaimWhoseOwnRowIsMissingOrExpiredDoesNotEnter() {
        assertThat(decide(row("z", 99 * SECOND))).isEqualTo(Decision.WITHDRAW);
        assertThat(decide(row("m", 80 * SECOND))).isEqualTo(Decision.WITHDRAW);
    }

    @Test
    void aRivalKeepsTheSecondThatItsTimeWasRoundedDownBy() {
        assertThat(decide(MINE, row("z", 90 * SECOND))).isEqualTo(Decision.WAIT_FOR_RIVALS);
        assertThat(decide(MINE, row("z", 89 * SECOND))).isEqualTo(Decision.ENTER);
    }
}
