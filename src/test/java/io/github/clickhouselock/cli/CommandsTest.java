package io.github.clickhouselock.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Slow
class CommandsTest {
    private static final String HOSTILE = "sales:" + (char) 0x1b + "[2J" + (char) 0x9b + "\n\"é" + (char) 0x202e;

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private String tool(String... args) throws Exception {
        return new Tool(db, Map.of(), args).result();
    }

    @Test
    void listShowsATableOrExactJsonAndNoControlCharacter() throws Exception {
        Lease lease = db.client("node\u0007a").acquire(db.request(HOSTILE));

        String table = tool("list");
        String json = tool("list", "sales", "--json");

        assertThat(table.lines()).hasSize(2).first().asString().matches("NAME +STATE +OWNER +SINCE +EXPIRES +TOKEN");
        assertThat(table).contains("sales:\\u001b[2J\\u009b\\u000a\"é\\u202e  held");
        assertThat((table + json).replace("\n", "")).doesNotContainPattern("[\\p{Cc}\\p{Cf}]");
        JsonObject claim = JsonParser.parseString(json).getAsJsonArray().get(0).getAsJsonObject();
        assertThat(claim.get("name").getAsString()).isEqualTo(HOSTILE);
        assertThat(claim.get("token").getAsString())
                .isEqualTo("" + lease.token().getAsLong());
    }

    @Test
    void anOperatorSeesALockAndBreaksIt() throws Exception {
        Lease lease = db.client("stuck").acquire(db.request("sales"));

        assertThat(tool("status", "sales", "--json")).startsWith("{\"name\":\"sales\",\"locked\":true,\"holders\":[{");
        assertThat(tool("force-release", "sales")).contains("stuck");

        assertThat(tool("status", "sales")).isEqualTo("'sales' is free\n");
        assertThatThrownBy(lease::renew).isInstanceOf(LockLostException.class);
    }

    @Test
    void cleanupReportsAStaleClaim() throws Exception {
        db.abandon("sales", "crashed");
        LockClient observer = db.client("observer");
        await().until(() -> !observer.status("sales").isLocked());

        assertThat(tool("cleanup")).contains("stale", "crashed");
        assertThat(observer.cleanup("*")).isEmpty();
    }

    @Test
    void historyShowsWhoRan() throws Exception {
        tool("run", "sales:1", "--history", "30d", "--owner", "cron", "--", "true");

        assertThat(tool("history", "sales")).containsPattern("sales:1 +cron +released");
        assertThat(tool("history", "sales", "--since", "2999-01-01T00:00Z", "--json"))
                .isEqualTo("[]\n");
    }

    @ParameterizedTest
    @EnumSource
    void theDdlMakesTablesThatEveryFeatureAccepts(Protocol protocol) throws Exception {
        Fixture on = protocol == Protocol.QUEUE ? db : new Fixture(protocol);
        Map<String, String> variables = Map.of("CLICKHOUSE_LOCK_PROTOCOL", protocol + "\r");

        new Tool(on, variables, "ddl").result().lines().forEach(on.server::query);

        assertThat(new Tool(on, variables, "--no-create-table", "check").result())
                .isEqualTo("ok\n");
        try (LockClient client = on.builder(on.server.url())
                .createTable(false)
                .history(Duration.ofDays(1))
                .build()) {
            try (Lease lease = client.acquire(on.request("sales"))) {
                if (protocol != Protocol.CLASSIC) {
                    lease.writeState("kept");
                    assertThat(client.internals().storedKeys().isFinished("new", 0))
                            .isFalse();
                }
            }
            assertThat(client.history("sales", Instant.EPOCH)).hasSize(1);
        }
    }
}
