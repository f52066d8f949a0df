package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import io.github.clickhouselock.support.ChildJvm;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Statements;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.apache.camel.CamelContext;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.Test;

/** The rest of the contract, for protocols that keep {@link Promise#SHARING_AND_GUARDS}. */
abstract class SharingContract extends ServerContract {
    SharingContract(Fixture db) {
        super(db);
    }

    private LockRequest shared() {
        return db.request("sales").withMode(LockMode.SHARED);
    }

    @Test
    void sharedHoldersOverlapAndAWaitingExclusiveIsNotOvertaken() throws Exception {
        LockClient loaders = db.client("loaders");
        List<Lease> inside = List.of(
                loaders.acquire(shared()),
                loaders.acquire(shared()),
                db.client("b").acquire(shared()));
        CompletableFuture<Lease> swap = db.client("swap").acquireAsync(db.request("sales"));
        await().until(() -> loaders.status("sales").waiters().size() == 1);
        CompletableFuture<Lease> late = loaders.acquireAsync(shared());
        await().until(() -> loaders.status("sales").waiters().size() == 2);
        for (Lease lease : inside) {
            lease.renew();
            assertThat(swap).isNotDone();
            lease.close();
        }
        long swapToken = get(swap).token().getAsLong();
        assertThat(inside).allMatch(lease -> lease.token().getAsLong() < swapToken);
        assertThat(late).isNotDone();
        get(swap).close();
        assertThat(get(late).token().getAsLong()).isGreaterThan(swapToken);
    }

    @Test
    void permitsAreCountedPerHolderAcrossClients() throws Exception {
        LockRequest heavy = db.request("heavy").withPermits(3);
        LockClient a = db.client("a");
        LockClient b = db.client("b");
        List<CompletableFuture<Lease>> inside =
                List.of(a.acquireAsync(heavy), a.acquireAsync(heavy), b.acquireAsync(heavy));
        for (CompletableFuture<Lease> lease : inside) {
            get(lease);
        }
        for (LockClient client : List.of(a, b)) {
            assertThatThrownBy(() -> client.acquire(heavy.withTimeout(Duration.ofMillis(200))))
                    .isInstanceOf(LockTimeoutException.class);
        }
        get(inside.get(0)).close();
        assertThat(b.acquire(heavy).token().getAsLong())
                .isGreaterThan(get(inside.get(0)).token().getAsLong());
    }

    @Test
    void clientsThatDisagreeOnPermitsAreToldBothValues() throws Exception {
        LockClient a = db.client("a");
        Lease lease = a.acquire(db.request("heavy").withPermits(3));
        for (LockClient client : List.of(a, db.client("b"))) {
            assertThatThrownBy(() -> client.acquire(db.request("heavy").withPermits(2)))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContainingAll("permits=3", "permits=2");
        }
        lease.renew();
    }

    private void write(String guard) {
        db.server.query("CREATE TABLE IF NOT EXISTS " + db.qualified() + "_data (n UInt64) ENGINE = Memory");
        db.server.query("INSERT INTO " + db.qualified() + "_data SELECT number FROM numbers(3) WHERE " + guard);
    }

    @Test
    void theGuardPassesOnlyWhileItsOwnLeaseLastsWhateverTheName() throws Exception {
        String name = "it's \\ ?{a:String} :#b */ -- é|,";
        LockClient client = db.client("a");
        Lease lease = client.acquire(db.request(name));
        CompletableFuture<Lease> next = client.acquireAsync(db.request(name));
        String guard = lease.guard();
        write(guard);
        lease.renew();
        write(guard);
        lease.close();
        String nextGuard = get(next).guard();
        assertThatThrownBy(() -> write(guard)).hasMessageContaining("the lease is gone");
        write(nextGuard);
        db.client("operator").forceRelease(name);
        assertThatThrownBy(() -> write(nextGuard)).hasMessageContaining("the lease is gone");
        assertThatThrownBy(() -> write(lease.guard())).hasMessageContaining("the lease is gone");
        assertThat(db.server.query("SELECT count() FROM " + db.qualified() + "_data"))
                .isEqualTo("9");
    }

    @Test
    void aRenewalThatLandsAfterASuccessorEnteredDoesNotReviveTheGuard() throws Exception {
        FaultProxy proxy = db.proxy();
        String guard = db.client("a", proxy).acquire(db.brief("sales")).guard();
        Gate renewal = proxy.holdRequest(Statements.WRITE);
        renewal.awaitArrival();
        proxy.cut();
        // Stamped now, in time, and visible only later.
        String stamp = db.server.query("SELECT toUnixTimestamp64Micro(now64(6))");
        proxy.rewrite(sql -> Statements.writes("held").test(sql)
                ? sql.replace("behind)", "behind, locked_at)")
                        .replaceFirst("\\)$", ", fromUnixTimestamp64Micro(" + stamp + "))")
                        .replace(",2000000,", ",60000000,")
                : sql);
        db.client("b").acquire(db.request("sales"));
        renewal.open();
        renewal.awaitDone();
        assertThatThrownBy(() -> write(guard)).hasMessageContaining("the lease is gone");
    }

    @Test
    void theGuardOfADetachedHoldPassesUntilItIsReleased() throws Exception {
        LockClient client = db.client("a");
        Lease lease = client.acquire(db.request("sales").withReleaseOnClose(false));
        lease.close();
        write(lease.guard());
        client.release("sales", lease.id());
        assertThatThrownBy(() -> write(lease.guard())).hasMessageContaining("the lease is gone");
    }

    @Test
    @Slow
    void aFrozenHoldersWriteIsRejectedWithTheGuardAndDoesDamageWithout() throws Exception {
        Map<String, ChildJvm> holders = new TreeMap<>();
        for (String kind : List.of("guarded", "bare")) {
            db.server.query("CREATE TABLE " + db.qualified() + kind + " (writer String) ENGINE = Memory");
            holders.put(
                    kind,
                    db.closing(ChildJvm.start(
                            FrozenHolder.class,
                            List.of(),
                            db.server.serverUrl(db.database),
                            db.table,
                            db.protocol.name(),
                            kind)));
        }
        for (ChildJvm holder : holders.values()) {
            holder.awaitLine("inside");
            holder.freeze();
        }
        LockClient successor = db.client("successor");
        for (String kind : holders.keySet()) {
            try (Lease lease = successor.acquire(db.request(kind))) {
                db.server.query("INSERT INTO " + db.qualified() + kind + " SELECT 'successor' WHERE " + lease.guard());
            }
            holders.get(kind).send("write");
            holders.get(kind).thaw();
        }
        assertThat(holders.get("guarded").awaitLine("outcome")).contains("LockLostException", "the lease is gone");
        assertThat(holders.get("bare").awaitLine("outcome")).contains("LockLostException");
        assertThat(db.server.query("SELECT writer FROM " + db.qualified() + "guarded"))
                .isEqualTo("successor");
        assertThat(db.server.query("SELECT writer FROM " + db.qualified() + "bare ORDER BY writer"))
                .isEqualTo("stale\nsuccessor");
    }

    static final class FrozenHolder {
        public static void main(String[] args) throws Exception {
            ClickHouseLockComponent component = new ClickHouseLockComponent();
            component.setServerUrl(args[0]);
            component.setTable(args[1]);
            component.setProtocol(args[2]);
            try (CamelContext context = new DefaultCamelContext()) {
                context.addComponent("clickhouse-lock", component);
                RouteBuilder.addRoutes(
                        context,
                        r -> r.from("direct:in")
                                .policy(new ClickHouseLockPolicy("clickhouse-lock:" + args[3] + "?lease=3s"))
                                .setBody(r.simple("INSERT INTO " + args[1] + args[3] + " SELECT 'stale'"
                                        + (args[3].equals("guarded")
                                                ? " WHERE ${header.CamelClickHouseLockGuard}"
                                                : "")))
                                .process(exchange ->
                                        writeWhenTold(args[0], exchange.getIn().getBody(String.class))));
                context.start();
                Exception failure = context.createProducerTemplate()
                        .send("direct:in", exchange -> {})
                        .getException();
                System.out.println("outcome " + failure
                        + Arrays.toString(failure.getSuppressed()).replace('\n', ' '));
            }
        }

        private static void writeWhenTold(String serverUrl, String sql) throws Exception {
            URI url = URI.create(serverUrl);
            String[] credentials = (url.getUserInfo() == null ? "default:" : url.getUserInfo() + ":").split(":", -1);
            System.out.println("inside");
            System.in.read();
            try (Connection connection = DriverManager.getConnection(
                            "jdbc:clickhouse://" + url.getHost() + ":" + url.getPort() + url.getPath(),
                            credentials[0],
                            credentials[1]);
                    Statement statement = connection.createStatement()) {
                statement.execute(sql);
            }
        }

        private FrozenHolder() {}
    }
}
