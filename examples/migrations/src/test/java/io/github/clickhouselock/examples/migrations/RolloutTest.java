package io.github.clickhouselock.examples.migrations;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(120)
class RolloutTest {
    @Test
    void withTheLockOneNodeAppliesEachMigrationOnce() throws Exception {
        Rollout rollout = Rollout.run(true);

        assertThat(rollout.applied()).containsExactlyInAnyOrder(2, 0, 0);
        assertThat(rollout.balance()).isEqualTo(100);
    }
}
