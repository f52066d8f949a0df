package io.github.clickhouselock.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockClientBuilder;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.testkit.LocalClickHouse;
import io.github.clickhouselock.testkit.ReplicatedCluster;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.assertj.core.api.AbstractThrowableAssert;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** A new database on two replicas, and the clients that a test opens on it. */
final class Site implements AutoCloseable {
    static final LockRequest SALES = LockRequest.of("sales").withTimeout(Duration.ofSeconds(30));

    private static final Map<Boolean, ReplicatedCluster> CLUSTERS = new HashMap<>();

    enum Setup {
        ATOMIC_WITH_KEEPER_MAP,
        REPLICATED_WITH_KEEPER_MAP,
        ATOMIC,
        REPLICATED;

        boolean hasKeeperMap() {
            return name().endsWith("KEEPER_MAP");
        }

        boolean isReplicated() {
            return name().startsWith("REPLICATED");
        }
    }

    final ReplicatedCluster cluster;
    final LocalClickHouse a;
    final LocalClickHouse b;
    final String database;
    /** A test with many rounds changes it for each. */
    String table = "locks";

    private final List<LockClient> clients = new ArrayList<>();
    private final List<Lease> leases = new ArrayList<>();
    private final List<FaultProxy> proxies = new ArrayList<>();

    Site(Setup setup) {
        cluster = cluster(setup.hasKeeperMap());
        a = cluster.server(0);
        b = cluster.server(1);
        database = setup.isReplicated() ? cluster.createReplicatedDatabase() : cluster.createDatabase();
    }

    private static synchronized ReplicatedCluster cluster(boolean withKeeperMap) {
        return CLUSTERS.computeIfAbsent(
                withKeeperMap, on -> ReplicatedCluster.start(1, 2, on ? ReplicatedCluster.KEEPER_MAP : ""));
    }

    LockClientBuilder builder(String url) {
        return LockClient.builder().serverUrl(url).database(database).table(table);
    }

    LockClient open(LockClientBuilder builder) {
        LockClient client = builder.build();
        clients.add(client);
        return client;
    }

    /** With no protocol set. */
    LockClient client(String url) {
        return open(builder(url));
    }

    LockClient client(LocalClickHouse server) {
        return client(server.url());
    }

    /** It takes no part in the choice, like a client of 1.2.0. */
    LockClient alone(LocalClickHouse server) {
        return open(builder(server.url()).protocol(Protocol.QUEUE));
    }

    /** Leaves a {@code queue} table in use, with this state. */
    void useAlone(LocalClickHouse server, String state) throws InterruptedException {
        try (Lease lease = alone(server).acquire(SALES)) {
            lease.writeState(state);
        }
    }

    FaultProxy proxy(LocalClickHouse server) {
        FaultProxy proxy = new FaultProxy(server.url());
        proxies.add(proxy);
        return proxy;
    }

    /** A link through which the server seems to know no other. */
    String blindUrl(LocalClickHouse server) {
        FaultProxy proxy = proxy(server);
        proxy.rewrite(sql -> sql.replace("FROM system.clusters WHERE ", "FROM system.clusters WHERE 0 AND "));
        return proxy.url();
    }

    LockClientBuilder blind(LocalClickHouse server) {
        return builder(blindUrl(server));
    }

    String qualified(String suffix) {
        return database + "." + table + suffix;
    }

    /** Empty if the server lacks it. */
    String engine(LocalClickHouse server, String suffix) {
        return server.query("SELECT engine FROM system.tables WHERE database = '" + database + "' AND name = '" + table
                + suffix + "'");
    }

    /** The insert with which every release begins to take a {@code queue} lock. */
    void claimAsOldClient(LocalClickHouse server) {
        server.query("INSERT INTO " + qualified("") + " (state_id, state, behind) VALUES ('old', 'released', '')");
    }

    /** Until the clients are closed, which would otherwise wait for it. */
    void hold(LockClient client) throws InterruptedException {
        leases.add(client.acquire(SALES));
    }

    static void assertGranted(LockClient client) throws InterruptedException {
        tryOnce(client).orElseThrow().close();
    }

    static Optional<Lease> tryOnce(LockClient client) throws InterruptedException {
        return client.tryAcquire(SALES.withTimeout(Duration.ZERO));
    }

    static void assertExclude(LockClient holder, LockClient rival) throws InterruptedException {
        try (Lease lease = holder.acquire(SALES)) {
            lease.writeState("by " + lease.token());
            rival.check();
            assertThat(tryOnce(rival)).isEmpty();
        }
        try (Lease lease = rival.acquire(SALES)) {
            assertThat(lease.readState()).startsWith("by ");
        }
    }

    static AbstractThrowableAssert<?, ?> assertRefused(ThrowingCallable call) {
        return assertThatThrownBy(call)
                .isInstanceOfSatisfying(
                        LockStoreException.class,
                        e -> assertThat(e.isRetryable()).as(e.getMessage()).isFalse());
    }

    /** The error names that server, and every way out. */
    static void assertSentTo(LocalClickHouse winner, ThrowingCallable call) {
        assertRefused(call)
                .hasMessageContainingAll(
                        ":" + winner.port() + " ",
                        winner.query("SELECT serverUUID()"),
                        "Point every client at that server",
                        "keeper_map_path_prefix",
                        "protocol=queue")
                .hasMessageNotContaining("could not be closed");
    }

    void closeClients() {
        proxies.forEach(FaultProxy::heal);
        leases.forEach(Lease::close);
        leases.clear();
        clients.forEach(LockClient::close);
        clients.clear();
        proxies.forEach(FaultProxy::close);
        proxies.clear();
    }

    @Override
    public void close() {
        closeClients();
        // Idle tables keep a server busy.
        cluster.servers().forEach(server -> server.query("DROP DATABASE " + database));
    }
}
