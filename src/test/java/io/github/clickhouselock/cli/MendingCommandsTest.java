package io.github.clickhouselock.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LeaseGroup;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockHistoryEntry;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Slow
class MendingCommandsTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final LockClient client = db.client("rival");

    private Tool tool(String... args) throws IOException {
        return new Tool(db, Map.of("CLICKHOUSE_LOCK_HISTORY", "1d"), args);
    }

    private Tool withState(String script) throws IOException {
        return tool("run", "orders", "--state", "--", "sh", "-c", "f=$CLICKHOUSE_LOCK_STATE_FILE; " + script);
    }

    @Test
    void theStateIsStoredOnlyIfTheCommandSucceededAndTheLockHeld() throws Exception {
        List<String> first = withState("cat $f; echo $f; stat -c %a $f ${f%/*}; echo 'wé 1' >$f")
                .result()
                .lines()
                .toList();
        assertThat(first.subList(1, 3)).containsExactly("600", "700");
        assertThat(Path.of(first.get(0)).getParent()).doesNotExist();
        assertThat(withState("echo 2 >$f; exit 3").status()).isEqualTo(3);
        assertThat(withState("rm $f").status()).isEqualTo(65);

        Tool forced = withState("echo 3 >$f; echo started; read go");
        forced.awaitLines(1);
        client.forceRelease("orders");
        forced.type("\n");
        assertThat(forced.status()).isEqualTo(76);

        assertThat(client.history("orders", Instant.EPOCH))
                .extracting(LockHistoryEntry::workFailed)
                .startsWith(false, true, true);
        assertThat(tool("state", "get", "orders").result()).isEqualTo("wé 1\n");
    }

    @Test
    void theStateFileOfAKilledRunIsRemoved() throws Exception {
        Tool killed = withState("echo $f; sleep 60");
        Path file = Path.of(killed.awaitLines(1).get(0));
        killed.signal("KILL");

        await().until(() -> Files.notExists(file.getParent()));
    }

    @Test
    void aBusyLockIsSkippedInSilenceAndKeepsChangesOut() throws Exception {
        try (LeaseGroup held = client.acquireAll(List.of(db.request("orders"), db.request("inbox:a.csv")))) {
            held.lease("orders").writeState("1");
            Tool skipped = tool("run", "orders", "--skip-if-busy", "--", "echo", "ran");
            assertThat(skipped.result() + skipped.err()).isEmpty();
            assertThat(tool("state", "set", "orders", "2", "--timeout", "0").status())
                    .isEqualTo(75);
            assertThat(tool("keys", "mark", "inbox", "a.csv", "--timeout", "0").status())
                    .isEqualTo(75);
        }
        assertThat(tool("state", "clear", "orders", "--json").result())
                .isEqualTo("{\"name\":\"orders\",\"before\":\"1\",\"state\":null}\n");
    }

    @Test
    void aMillionKeysAreListedInASmallHeapAndHeadEndsTheListQuietly() throws Exception {
        client.finishedKeys("inbox").mark("a", Duration.ofDays(1));
        db.server.query(
                "INSERT INTO " + db.qualified()
                        + "_keys (name, finished, retention_ms) SELECT concat('inbox:/data/inbox/events-', toString(number), '.csv'), 1, 3600000 FROM numbers(999999)");

        assertThat(piped("wc -l").result().strip()).isEqualTo("1000001");
        Tool head = piped("head -n 2");
        assertThat(head.result().lines()).hasSize(2);
        assertThat(head.err()).isEmpty();
    }

    private Tool piped(String reader) throws IOException {
        return new Tool(
                db,
                Map.of(),
                command -> {
                    List<String> small =
                            new ArrayList<>(List.of("bash", "-c", "set -o pipefail; \"$@\" | " + reader, "bash"));
                    command.forEach(
                            word -> small.addAll(word.equals("-cp") ? List.of("-Xmx128m", word) : List.of(word)));
                    return small;
                },
                "keys",
                "list",
                "inbox");
    }
}
