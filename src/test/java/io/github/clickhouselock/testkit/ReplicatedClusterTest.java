package io.github.clickhouselock.testkit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.NeedsReplicas;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReplicatedClusterTest {
    @Test
    void theProgramIsTheGivenOneOrOnThePathAndItsAbsenceIsAnError(@TempDir Path bin) throws Exception {
        assertThatThrownBy(() -> ServerProgram.find("", bin.toString()))
                .hasMessageContainingAll("no clickhouse on the PATH", "-Dclickhouse.program");
        Path onPath = Files.createFile(bin.resolve("clickhouse"));
        Path given = Files.createFile(bin.resolve("other"));
        assertThat(onPath.toFile().setExecutable(true)).isTrue();

        assertThat(ServerProgram.find("", bin.toString()).file()).isEqualTo(onPath);
        assertThatThrownBy(() -> ServerProgram.find(given.toString(), bin.toString()))
                .hasMessageContaining("cannot be run");
        assertThat(given.toFile().setExecutable(true)).isTrue();
        assertThat(ServerProgram.find(given.toString(), bin.toString()).file()).isEqualTo(given);
    }

    @Test
    @NeedsReplicas
    void rowsReachTheirShardsReplicaThroughAFreezeAndAKill() {
        try (ReplicatedCluster cluster = ReplicatedCluster.start(2, 2, "")) {
            String table = cluster.createReplicatedDatabase() + ".t";
            cluster.server(0).query("CREATE TABLE " + table + " (n UInt8) ENGINE = ReplicatedMergeTree ORDER BY n");
            LocalClickHouse replica = cluster.server(1);
            HttpSql http = new HttpSql(replica.url(), "default", "");

            replica.freeze();
            assertThatThrownBy(() -> http.query("SELECT 1", 300)).hasMessageContaining("timed out");
            replica.thaw();
            assertThat(replica.query("SELECT 1")).isEqualTo("1");
            replica.kill();
            cluster.server(0).query("INSERT INTO " + table + " VALUES (7)");
            replica.restart();

            await().atMost(Duration.ofMinutes(1))
                    .untilAsserted(() -> assertThat(cluster.server(3)
                                    .query("SELECT getMacro('replica') AS r FROM clusterAllReplicas('"
                                            + ReplicatedCluster.NAME + "', " + table + ") ORDER BY r"))
                            .isEqualTo("r0\nr1"));
        }
    }
}
