package io.github.clickhouselock.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Rows;
import io.github.clickhouselock.support.Slow;
import java.time.Duration;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Slow
class RunMutationTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    @Test
    void aCommandWhoseGuardedMutationDoesNotFinishHasNotSucceeded() throws Exception {
        Rows rows = Rows.create(db);
        rows.stall();
        Tool tool = new Tool(
                db,
                Map.of(),
                "run",
                "sales",
                "--lease",
                "5s",
                "--",
                "sh",
                "-c",
                "printf '%s\\n' \"$CLICKHOUSE_LOCK_GUARD\"; read line");
        await().atMost(Duration.ofMinutes(1)).until(() -> tool.out().endsWith("\n"));
        rows.delete(0, tool.out());
        tool.type("\n");

        assertThat(tool.status()).isEqualTo(76);
        assertThat(tool.err()).contains("had not finished");
        assertThat(rows.unfinishedMutations()).isZero();
    }
}
