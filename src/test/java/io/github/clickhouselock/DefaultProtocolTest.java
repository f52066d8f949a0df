package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warnings;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With no protocol set, and set-ups that are risky. */
class DefaultProtocolTest {
    private static final String CLOUD_MODE = "system.settings WHERE name = 'cloud_mode'";

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.KEEPER);

    private final FaultProxy proxy = db.proxy();
    private final Warnings warnings = db.closing(new Warnings());

    private LockClient client(String url, Protocol protocol) {
        return db.closing(db.builder(url).protocol(protocol).build());
    }

    private String engine() {
        return db.server.query("SELECT engine FROM system.tables WHERE database = '" + db.database + "' AND name = '"
                + db.table + "'");
    }

    /** Cloud cannot be run here, so the server is made to give Cloud's answer to this one question. */
    private void answerAsCloud() {
        proxy.rewrite(sql -> sql.replace(CLOUD_MODE, "(SELECT '1' AS value) WHERE 1"));
    }

    @Test
    void aServerWithNoKeeperGetsQueueForNoNewGrantAndNoNewStatementPerLock() throws Exception {
        Fixture alone = new Fixture(Protocol.QUEUE, Fixture.localServer());
        db.closing(alone.builder(alone.server.url()).build()).check();
        FaultProxy link = db.closing(new FaultProxy(alone.server.url()));
        LockClient client = db.closing(
                alone.builder(link.url()).protocol(null).username("no_kill").build());
        client.check();
        assertThat(link.statements()).noneMatch(sql -> sql.startsWith("CREATE"));
        link.clearStatements();

        client.acquire(db.request("sales")).close();

        assertThat(link.statements()).hasSize(3);
        assertThat(client.internals().protocolInUse()).contains("queue");
        assertThat(warnings.containing(alone.table)).isEmpty();
    }

    @Test
    void aNewTableGetsKeeperWhereKeeperMapRuns() {
        client(db.server.url(), null).check();
        assertThat(engine()).isEqualTo("KeeperMap");
    }

    /** The server is made to answer as one that lacks the function, and has or lacks {@code system.zookeeper}. */
    @ParameterizedTest
    @CsvSource({"(SELECT '' AS path), KeeperMap", "system.zookeeper, ReplacingMergeTree"})
    void anOlderServerShowsItsKeeperByASystemTable(String table, String engine) {
        proxy.rewrite(sql -> sql.replace("generateSerialID", "noSuchFunction").replace("system.zookeeper", table));
        client(proxy.url(), null).check();
        assertThat(engine()).isEqualTo(engine);
    }

    @Test
    void aKeeperTableIsJoined() throws Exception {
        try (Lease lease = db.client("explicit").acquire(db.request("sales"))) {
            lease.writeState("shared");
            assertThat(client(db.server.url(), null).tryAcquire(LockRequest.of("sales")))
                    .isEmpty();
        }
        try (Lease lease = client(db.server.url(), null).acquire(db.request("sales"))) {
            assertThat(lease.readState()).isEqualTo("shared");
        }
    }

    @Test
    void severalServersGetKeeper() {
        ClickHouseLockComponent component = new ClickHouseLockComponent();
        component.setServerUrl(Fixture.cluster().serverUrl(db.database));
        component.setTable(db.table);
        db.closing(component.client()).check();
        assertThat(engine()).isEqualTo("KeeperMap");
    }

    @Test
    void cloudGetsKeeperAndQueueIsRefusedThereBeforeItMakesATable() {
        answerAsCloud();
        assertThatThrownBy(client(proxy.url(), Protocol.QUEUE)::check)
                .hasMessageContainingAll("Cloud", "protocol=keeper");
        assertThat(engine()).isEmpty();
        client(proxy.url(), null).check();
        assertThat(engine()).isEqualTo("KeeperMap");
    }

    @Test
    void aTableThatTheServerMadeDifferentlyIsNotLeftBehind() {
        proxy.rewrite(sql -> sql.replace("ENGINE = ReplacingMergeTree(version)", "ENGINE = MergeTree"));
        assertThatThrownBy(client(proxy.url(), Protocol.QUEUE)::check)
                .hasMessageContaining("must be ReplacingMergeTree");
        assertThat(engine()).isEmpty();
    }

    @Test
    void anOutageDelaysTheChoice() throws Exception {
        db.client("explicit").check();
        LockClient client = client(proxy.url(), null);
        proxy.cut();
        assertThatThrownBy(client::check)
                .isInstanceOfSatisfying(
                        LockStoreException.class,
                        e -> assertThat(e.isRetryable()).isTrue());
        CompletableFuture<Lease> wait = client.acquireAsync(db.request("sales"));
        proxy.heal();
        get(wait).close();
    }

    @Test
    void aClusterWithNoKeeperIsRefusedUnlessQueueIsSet() {
        LocalClickHouse member = db.closing(
                LocalClickHouse.start("""
                <tcp_port>{port}</tcp_port>
                <remote_servers><pair>
                  <shard><replica><host>127.0.0.1</host><port>{port}</port></replica></shard>
                  <shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
                </pair></remote_servers>""".formatted(Fixture.cluster().server(1).port())));
        LockClientBuilder builder = LockClient.builder().serverUrl(member.serverUrl(member.createDatabase()));

        assertThatThrownBy(db.closing(builder.build())::check)
                .hasMessageContainingAll("'pair'", "no Keeper", "protocol=queue");
        db.closing(builder.protocol(Protocol.QUEUE).build()).check();
    }

    @Test
    void aTableThatDoesNotSyncItsMergesIsMended() {
        client(db.server.url(), Protocol.QUEUE).check();
        db.server.query("ALTER TABLE " + db.qualified() + " RESET SETTING min_rows_to_fsync_after_merge");

        client(db.server.url(), Protocol.QUEUE).check();

        assertThat(fileSyncsOfAMerge()).isPositive();
        assertThat(db.server.query("SHOW CREATE " + db.qualified())).contains("min_rows_to_fsync_after_merge = 1");
    }

    @Test
    void aUserWhoMayNotMendItIsRefusedWithTheStatement() {
        client(db.server.url(), Protocol.QUEUE).check();
        db.server.query("ALTER TABLE " + db.qualified() + " RESET SETTING min_rows_to_fsync_after_merge");
        LockClient client = db.closing(db.builder(db.server.url())
                .protocol(Protocol.QUEUE)
                .username("no_kill")
                .build());

        String refusal = catchThrowable(client::check).getMessage();
        assertThat(refusal).contains("power loss");
        db.server.query(refusal.substring(refusal.indexOf("ALTER TABLE")));
        client.check();
    }

    private long fileSyncsOfAMerge() {
        String syncs = "SELECT sum(value) FROM system.events WHERE event = 'FileSync'";
        db.server.query("INSERT INTO " + db.qualified() + " (state_id, state) SELECT 'old', 'released'");
        long before = Long.parseLong(db.server.query(syncs));
        db.server.query("OPTIMIZE TABLE " + db.qualified() + " FINAL");
        return Long.parseLong(db.server.query(syncs)) - before;
    }

    @Test
    void classicWarnsOfMeltanosTableInAnotherDatabaseAndOfReplicas() {
        String meltano = db.server.createDatabase();
        db.server.query("CREATE TABLE " + meltano + ".state (state_id String) ENGINE = Memory");
        db.closing(() -> db.server.query("DROP DATABASE " + meltano));
        db.closing(db.builder(db.server.url())
                        .protocol(Protocol.CLASSIC)
                        .database(meltano)
                        .table("state_lock")
                        .build())
                .check();
        assertThat(warnings.containing("not Meltano's")).isEmpty();

        // The test server cannot run a replicated table, so it is made to describe this one as such.
        proxy.rewrite(sql -> sql.replace(", engine, engine_full", ", concat('Replicated', engine), engine_full"));
        client(proxy.url(), Protocol.CLASSIC).check();
        assertThat(warnings.containing("not Meltano's"))
                .singleElement()
                .asString()
                .contains("database=" + meltano);
        assertThat(warnings.containing("different replicas")).hasSize(1);
    }
}
