package io.github.clickhouselock.examples.poller;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class RoutesTest {
    private static final Duration PATIENCE = Duration.ofSeconds(30);

    private final ClickHouseServer server = ClickHouseServer.shared();
    private final String url = server.serverUrl(server.createDatabase());

    @Test
    void onlyTheLeaderPollsAndItsSuccessorTakesOver(@TempDir Path folder) throws Exception {
        try (var first = new Node("first", url, folder)) {
            assertTakes("first", folder, "a.csv");
            try (var second = new Node("second", url, folder)) {
                for (int file = 0; file < 5; file++) {
                    assertTakes("first", folder, file + ".csv");
                }
                first.close();
                assertTakes("second", folder, "z.csv");
                assertThat(folder.resolve("done/second").toFile().list()).containsExactly("z.csv");
            }
        }
    }

    @Test
    void aStaleLockRaisesAnAlertThatNamesItsHolder(@TempDir Path folder) throws Exception {
        try (var node = new Node("only", url, folder)) {
            Surroundings.abandonALock(url);
            await().atMost(PATIENCE)
                    .untilAsserted(
                            () -> assertThat(folder.resolve("alerts").toFile().listFiles(file -> !file.isHidden()))
                                    .singleElement()
                                    .satisfies(alert -> assertThat(alert).hasContent("loader-7 abandoned sales")));
        }
    }

    private static void assertTakes(String node, Path folder, String file) throws IOException {
        Surroundings.deliver(folder, file);
        await().atMost(PATIENCE)
                .untilAsserted(
                        () -> assertThat(folder.resolve("done").resolve(node).resolve(file))
                                .exists());
    }
}
