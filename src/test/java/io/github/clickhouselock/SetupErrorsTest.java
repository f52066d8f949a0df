package io.github.clickhouselock;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.clickhouse.jdbc.DataSourceImpl;
import io.github.clickhouselock.store.connect.ServerUrl;
import io.github.clickhouselock.store.queue.QueueSchema;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.TableShape;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Meltano;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Mistakes in the set-up name their cause and their fix, and never the password. */
class SetupErrorsTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, Fixture.localServer());

    private LockClientBuilder builder() {
        return db.builder(db.server.url());
    }

    private void assertRefused(LockClientBuilder builder, String... phrases) {
        LockClient client = db.closing(builder.build());
        assertThatThrownBy(() -> client.acquire(LockRequest.of("sales").withTimeout(Duration.ofDays(1))))
                .isInstanceOfSatisfying(LockStoreException.class, e -> {
                    StringWriter trace = new StringWriter();
                    e.printStackTrace(new PrintWriter(trace));
                    assertThat(trace.toString()).doesNotContain("hunter2");
                    assertThat(e.isRetryable()).isFalse();
                })
                .hasMessageContainingAll(phrases);
    }

    @Test
    void wrongCredentials() {
        assertRefused(builder().username("app").password("hunter2"), "check username and password");
        assertRefused(
                LockClient.builder().serverUrl(db.server.url().replace("http://", "clickhouse://app:hunter2@")),
                "check username and password");
    }

    @Test
    void aReadOnlyUser() {
        db.client("creator").check();
        assertRefused(builder().username("reader"), "read-only", "readonly=0");
    }

    @Test
    void aMissingDatabase() {
        assertRefused(builder().database("nowhere"), "CREATE DATABASE", "nowhere");
    }

    @Test
    void aMissingTablesErrorCarriesDdlThatWorks() throws Exception {
        LockClient client = db.closing(builder().createTable(false).build());
        assertThatThrownBy(client::check)
                .satisfies(e ->
                        db.server.query(e.getMessage().substring(e.getMessage().indexOf("CREATE TABLE"))));
        client.acquire(db.tryOnce("sales")).close();
    }

    @Test
    void aTableOfAnotherProtocolOrShapeIsLeftUntouched() {
        Meltano.createTable(db);
        assertRefused(builder(), "left untouched", "like a table of protocol=classic");
        assertThat(db.server.query("SELECT count() FROM " + db.qualified())).isEqualTo("0");
        db.server.query("DROP TABLE " + db.qualified());
        db.client("queue").check();
        assertRefused(builder().protocol(Protocol.CLASSIC), "like a table of protocol=queue");
        db.server.query("CREATE TABLE " + db.qualified() + "_plain AS " + db.qualified()
                + " ENGINE = MergeTree ORDER BY state_id");
        assertRefused(builder().table(db.table + "_plain"), "must be ReplacingMergeTree(version)");
    }

    @ParameterizedTest
    @ValueSource(strings = {"ReplicatedReplacingMergeTree", "SharedReplacingMergeTree", "Distributed"})
    void queueRefusesEnginesThatSpanServers(String engine) {
        TableShape shape =
                new TableShape(new TableName("d", "t"), null, "id", engine, engine + "()", "", "", List.of());
        assertThatThrownBy(() -> new QueueSchema().accept(shape)).hasMessageContainingAll(engine, "protocol=keeper");
    }

    @Test
    void aDroppedTableIsNotQuietlyReplaced() throws Exception {
        LockClient client = db.client("a");
        client.check();
        db.server.query("DROP TABLE " + db.qualified());
        assertThatThrownBy(() -> client.acquire(db.request("sales"))).hasMessageContaining("restart every client");
        assertThatThrownBy(client::check).hasMessageContaining("restart every client");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "CLASSIC"})
    void oddTableNamesAndAHostileProfileChangeNothing(Protocol protocol) throws Exception {
        String table = protocol + "` (x UInt8) ENGINE=Log; -- '?{a}\\é";
        LockClientBuilder hostile = builder().protocol(protocol).table(table).username("hostile");
        LockClient rival = db.closing(hostile.build());
        try (Lease lease = db.closing(hostile.build()).acquire(db.request("sales"))) {
            lease.renew();
            assertThatThrownBy(() -> rival.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
            assertThat(rival.list("*")).isNotEmpty();
        }
        rival.acquire(db.request("sales")).close();
        assertThat(db.server.query("SELECT hex(name) FROM system.tables WHERE database = '" + db.database + "'"))
                .containsIgnoringCase(HexFormat.of().formatHex(table.getBytes(UTF_8)));
    }

    @Test
    void aDataSourceWorksAndItsSilenceIsBounded() throws Exception {
        FaultProxy proxy = db.proxy();
        Properties credentials = new Properties();
        credentials.putAll(Map.of("user", "app", "password", "s3cret"));
        List<Connection> borrowed = new CopyOnWriteArrayList<>();
        LockClient client = db.closing(LockClient.builder()
                .dataSource(new DataSourceImpl("jdbc:clickhouse:" + proxy.url() + "/" + db.database, credentials) {
                    @Override
                    public Connection getConnection() throws SQLException {
                        Connection connection = super.getConnection();
                        borrowed.add(connection);
                        return connection;
                    }
                })
                .table(db.table)
                .requestTimeout(Duration.ofSeconds(2))
                .build());
        client.acquire(db.request("sales"));
        assertThat(db.client("b").status("sales").isLocked()).isTrue();
        proxy.silence();
        assertThatThrownBy(() -> client.status("sales")).hasMessageContaining("did not answer within 2s");
        // A thread that still waited on the dead link would keep its connection from the application for ever.
        await().until(borrowed.get(borrowed.size() - 1)::isClosed);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        jdbc:clickhouse://h/etl                  | http://h:8123                | etl
        jdbc:ch:https://h:1?database=x           | https://h:1                  | x
        jdbc:clickhouse://h,[::1]:2/etl?ssl=true | https://h:8443 https://[::1]:2 | etl
        HTTPS://h                                | https://h:8443               |
        clickhouse://u:p@s/s:@h:9/my%20db        | http://h:9                   | my db
        """)
    void everyFormOfUrlIsRead(String url, String endpoints, String database) {
        assertThat(String.join(" ", new ServerUrl(url).endpoints())).isEqualTo(endpoints);
        assertThat(new ServerUrl(url).database()).isEqualTo(database);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "h:8123",
                "jdbc:mysql://u:hunter2@h",
                "http://u:hunter2%@h",
                "http://u:hunter2?x@h",
                "http://h:99999"
            })
    void aMalformedUrlIsNotEchoed(String url) {
        assertThatThrownBy(() -> builder().serverUrl(url).build())
                .hasMessageContaining("serverUrl is not a ClickHouse URL")
                .hasMessageNotContaining("hunter2")
                .hasNoCause();
    }
}
