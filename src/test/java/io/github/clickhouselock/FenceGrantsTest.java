package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Rows;
import io.github.clickhouselock.support.SlowInsert;
import io.github.clickhouselock.support.Warehouse;
import io.github.clickhouselock.support.Warnings;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.camel.CamelContext;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A user who could not end what carries a guard gets none, and lets nobody in beside what it may not end. */
class FenceGrantsTest {
    private static final String LOADER = """
            <clickhouse><users><loader>
              <password/><profile>default</profile><networks><ip>127.0.0.1</ip></networks>
              <grants>
                <query>GRANT SELECT, INSERT, ALTER, CREATE, DROP ON *.*</query>
                <query>GRANT TABLE ENGINE ON *</query>
                <query>REVOKE SELECT ON system.mutations</query>
                <query>REVOKE SELECT ON system.merges</query>
              </grants>
            </loader></users></clickhouse>
            """;

    private static LocalClickHouse server;

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE, server);

    @BeforeAll
    static void start() throws IOException {
        server = LocalClickHouse.start();
        Path home = Path.of(server.query("SELECT path FROM system.disks WHERE name = 'default'"))
                .getParent();
        Files.writeString(Files.createDirectories(home.resolve("users.d")).resolve("loader.xml"), LOADER);
        server.restart();
    }

    @AfterAll
    static void stop() {
        server.close();
    }

    @BeforeEach
    void createTheTable() {
        db.client("creator").check();
    }

    private LockClient as(String user) {
        return as(user, server.url());
    }

    private LockClient as(String user, String url) {
        return db.closing(db.builder(url).username(user).build());
    }

    @ParameterizedTest
    @ValueSource(strings = {"processes", "mutations", "merges"})
    void readingTheGuardFailsAndNamesTheGrant(String table) throws Exception {
        LockClient client = as("no_" + table);

        try (Lease lease = client.acquire(db.request("sales"))) {
            assertThatThrownBy(lease::guard)
                    .isInstanceOfSatisfying(
                            LockStoreException.class,
                            e -> assertThat(e.isRetryable()).isFalse())
                    .hasMessageMatching(".*The guard needs the grants .* It said: .*ON system." + table + ".*");
            assertThat(lease.isValid()).isTrue();
        }
        assertThat(client.status("sales").isLocked()).isFalse();
    }

    @Test
    void aRouteFailsOnlyIfItReadsTheHeader() throws Exception {
        ClickHouseLockComponent component = db.component(server.url());
        component.setUsername("no_processes");
        CamelContext context = db.closing(new DefaultCamelContext());
        context.addComponent(ClickHouseLockComponent.SCHEME, component);
        RouteBuilder.addRoutes(context, r -> {
            r.from("direct:plain")
                    .policy(new ClickHouseLockPolicy("clickhouse-lock:sales"))
                    .setBody(r.constant("ran"));
            r.from("direct:guarded")
                    .policy(new ClickHouseLockPolicy("clickhouse-lock:sales"))
                    .setBody(r.simple("SELECT ${header.CamelClickHouseLockGuard}"));
        });
        context.start();

        assertThat(context.createProducerTemplate().requestBody("direct:plain", ""))
                .isEqualTo("ran");
        assertThatThrownBy(() -> context.createProducerTemplate().requestBody("direct:guarded", ""))
                .hasStackTraceContaining("SELECT ON system.processes");
    }

    @Test
    void theGrantsAreAskedForOnceAndAgainAfterAnOutage() throws Exception {
        FaultProxy proxy = db.proxy();
        Lease lease = db.client("holder", proxy).acquire(db.request("sales"));
        proxy.cut();
        assertThatThrownBy(lease::guard)
                .isInstanceOfSatisfying(
                        LockStoreException.class,
                        e -> assertThat(e.isRetryable()).isTrue());

        proxy.heal();
        String guard = lease.guard();
        proxy.cut();

        assertThat(lease.guard()).isEqualTo(guard);
    }

    @Test
    void aStatementThatMayNotBeKilledKeepsTheNextHolderOutUntilItEnds() throws Exception {
        LockClient holder = db.client("forced");
        SlowInsert insert =
                SlowInsert.start(db, server, holder.acquire(db.request("sales")).guard());
        holder.forceRelease("sales");
        LockClient next = as("no_kill");

        assertThatThrownBy(() -> next.acquire(db.request("sales")))
                .hasMessageContaining("grant the lock's user KILL QUERY");
        insert.assertRunning();

        insert.close();
        await().untilAsserted(insert::assertEnded);
        assertThat(next.acquire(db.request("sales")).abandoned()).isTrue();
    }

    @Test
    void aReleaseDoesNotFreeTheLockBesideAStatementThatItMayNotKill() throws Exception {
        Lease lease = as("no_kill").acquire(db.request("sales"));
        SlowInsert insert = SlowInsert.start(db, server, lease.guard());
        LockClient next = db.client("next");

        lease.close();
        assertThat(next.tryAcquire(db.tryOnce("sales"))).isEmpty();

        insert.close();
        next.acquire(db.request("sales"));
        insert.assertEnded();
    }

    @Test
    void aMutationThatMayNotBeKilledIsNamedWithBothFixes() throws Exception {
        LockClient holder = db.client("forced");
        Rows rows = Rows.create(db);
        rows.stall();
        rows.delete(0, holder.acquire(db.request("sales")).guard());
        holder.forceRelease("sales");
        LockClient next = as("no_kill");

        assertThatThrownBy(() -> next.acquire(db.request("sales")))
                .hasMessageContainingAll("KILL MUTATION", "ALTER DELETE");

        rows.killMutations();
        assertThat(next.acquire(db.request("sales")).abandoned()).isTrue();
    }

    @Test
    void aUserWhoReadsNoGuardSucceedsADeadHolderWithoutTheGrants() throws Exception {
        LockClient client = as("no_processes");
        as("no_processes").acquire(db.request("sales"));
        client.forceRelease("sales");

        assertThat(client.acquire(db.tryOnce("sales")).abandoned()).isTrue();
    }

    @Test
    void aLoaderNeedsNoGrantOnMutationsOrMerges() throws Exception {
        Warehouse tables = new Warehouse(db).with(Warehouse.EVENTS);
        LoadRequest request = LoadRequest.into(tables.name("events"));
        FaultProxy proxy = db.proxy();
        LockClient client = as("loader", proxy.url());
        Loader loader = db.closing(new Loader(client));
        String lock = loader.lockName(tables.name("events"));
        as("loader").acquire(db.request(lock));
        client.forceRelease(lock);

        try (Warnings warnings = new Warnings()) {
            // After a dead holder, and with a statement that the release must make sure of.
            proxy.dropReply(sql -> sql.contains("MOVE PARTITION"));
            loader.load(request, LoadBody.text(Warehouse.events(0, 4)).named("a.csv"));
            try (Lease lease = client.acquire(db.tryOnce(lock))) {
                loader.load(request, LoadBody.text(Warehouse.events(4, 8)).named("b.csv"), lease);
            }
            assertThat(warnings.containing(lock)).singleElement().asString().contains("previous holder abandoned it");
        }
        assertThat(tables.numbers("events")).isEqualTo(Warehouse.range(0, 8));
        assertThat(client.status(lock).isLocked()).isFalse();
    }
}
