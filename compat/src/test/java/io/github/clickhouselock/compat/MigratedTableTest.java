package io.github.clickhouselock.compat;

import static io.github.clickhouselock.compat.Build.CURRENT;
import static io.github.clickhouselock.compat.Build.V1_0;
import static io.github.clickhouselock.compat.Build.V1_1;
import static io.github.clickhouselock.compat.Build.V1_2;
import static io.github.clickhouselock.compat.Versions.connect;
import static io.github.clickhouselock.compat.Versions.newTable;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.compat.Node.Terms;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the releases make of tables that this build has closed, or has recorded failed work in. */
class MigratedTableTest {
    @ParameterizedTest
    @CsvSource({"QUEUE,keeper", "KEEPER,queue"})
    void noReleaseGetsALockFromTheOldTable(Protocol from, String to) throws Exception {
        String table = newTable();
        try (Node first = connect(V1_0, from, table);
                Node second = connect(V1_1, from, table);
                Node third = connect(V1_2, from, table)) {
            for (Node running : List.of(first, second, third)) {
                running.acquire("sales", Terms.PLAIN).close();
            }
            Tool.Result moved = new Tool(CURRENT, table).run("migrate", "--to-table", newTable(), "--to-protocol", to);
            assertThat(moved.status()).isZero();

            for (Node running : List.of(first, second, third)) {
                assertThatThrownBy(() -> running.isRefused("sales", Terms.PLAIN))
                        .hasStackTraceContaining("LockStoreException");
            }
        }
        for (Build release : Build.RELEASES) {
            assertThatThrownBy(() -> {
                        try (Node late = connect(release, from, table)) {
                            late.isRefused("sales", Terms.PLAIN);
                        }
                    })
                    .hasStackTraceContaining("LockStoreException");
        }
    }

    @Test
    void aReleaseReadsHistoryThatHasFailedWork() throws Exception {
        String table = newTable();
        Tool.Result failed = new Tool(CURRENT, table).run("run", "sales", "--history", "1d", "--", "false");
        assertThat(failed.status()).isEqualTo(1);

        Tool.Result history = new Tool(V1_1, table).run("history", "sales", "--json");
        assertThat(history.status()).isZero();
        assertThat(history.output()).contains("\"sales\"").containsIgnoringCase("released");
    }
}
