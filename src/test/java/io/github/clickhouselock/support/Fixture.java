package io.github.clickhouselock.support;

import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockClientBuilder;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.testkit.ClickHouseServer;
import io.github.clickhouselock.testkit.LocalClickHouse;
import io.github.clickhouselock.testkit.LocalCluster;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** A fresh lock table on a real server for each test, and whatever the test opens on it. */
public final class Fixture implements AfterEachCallback {
    private static final Map<ClickHouseServer, String> DATABASES = new ConcurrentHashMap<>();
    private static final AtomicInteger TABLES = new AtomicInteger();
    private static LocalClickHouse local;
    private static LocalCluster cluster;

    static {
        org.awaitility.Awaitility.setDefaultTimeout(Duration.ofSeconds(20));
        org.awaitility.Awaitility.setDefaultPollInterval(Duration.ofMillis(20));
    }

    public final ClickHouseServer server;
    public final String database;
    public final String table;
    public final Protocol protocol;
    private final String url;

    private final List<FaultProxy> proxies = new ArrayList<>();
    private final Deque<AutoCloseable> opened = new ConcurrentLinkedDeque<>();

    private Runnable lastOfAll;

    public Fixture(Protocol protocol) {
        this(protocol, protocol == Protocol.KEEPER ? cluster().server(0) : ClickHouseServer.shared());
    }

    public Fixture(Protocol protocol, ClickHouseServer server) {
        this(protocol, server, "locks_" + TABLES.incrementAndGet());
    }

    /** For a server that gives each test a database of its own. */
    public Fixture(Protocol protocol, ClickHouseServer server, String table) {
        this.table = table;
        this.protocol = protocol;
        this.server = server;
        url = server.url();
        database = DATABASES.computeIfAbsent(
                server,
                on -> cluster != null && on.equals(cluster.server(0)) ? cluster.createDatabase() : on.createDatabase());
    }

    private Fixture() {
        protocol = Protocol.QUEUE;
        table = "locks_" + TABLES.incrementAndGet();
        server = null;
        database = null;
        url = "memory:contract";
    }

    /** It has no server, and so no proxies. */
    public static Fixture inMemory() {
        return new Fixture();
    }

    public static synchronized LocalCluster cluster() {
        if (cluster == null) {
            cluster = LocalCluster.start();
        }
        return cluster;
    }

    /** For tests that need the library build's users. */
    public static synchronized LocalClickHouse localServer() {
        if (local == null) {
            local = ClickHouseServer.shared() instanceof LocalClickHouse shared ? shared : LocalClickHouse.start();
        }
        return local;
    }

    public LockClientBuilder builder(String url) {
        return LockClient.builder()
                .serverUrl(url)
                .username(server == null ? null : server.username())
                .password(server == null ? null : server.password())
                .database(database)
                .table(table)
                .protocol(protocol);
    }

    public LockClient client(String owner) {
        return closing(builder(url).owner(owner).build());
    }

    /** Its table is open already, so the proxy's rules meet the protocol's statements only. */
    public LockClient client(String owner, FaultProxy proxy) {
        LockClient client = closing(builder(proxy.url()).owner(owner).build());
        client.check();
        proxy.clearStatements();
        return client;
    }

    public ClickHouseLockComponent component(String url) {
        ClickHouseLockComponent component = new ClickHouseLockComponent();
        component.setServerUrl(url);
        component.setUsername(server.username());
        component.setPassword(server.password());
        component.setDatabase(database);
        component.setTable(table);
        component.setProtocol(protocol.name());
        return component;
    }

    public FaultProxy proxy() {
        FaultProxy proxy = new FaultProxy(server.url());
        // Healed before its clients close, so that they need not wait for their last writes; closed after them.
        proxies.add(proxy);
        return proxy;
    }

    public LockRequest request(String name) {
        LockRequest request = LockRequest.of(name).withTimeout(Duration.ofSeconds(20));
        return protocol == Protocol.CLASSIC
                ? request.withSettle(Duration.ofMillis(30)).withRetryDelay(Duration.ofMillis(30))
                : request;
    }

    public LockRequest tryOnce(String name) {
        return request(name).withTimeout(Duration.ZERO);
    }

    /** The shortest lease that a busy machine renews reliably. */
    public LockRequest brief(String name) {
        return request(name).withLease(Duration.ofSeconds(2));
    }

    /** Leaves the claim of a holder that will never be heard from again. */
    public Lease abandon(String name, String owner) throws InterruptedException {
        FaultProxy proxy = proxy();
        Lease lease = client(owner, proxy).acquire(brief(name));
        proxy.cut();
        return lease;
    }

    public Instant serverTime() {
        return Instant.EPOCH.plus(
                Long.parseLong(server.query("SELECT toUnixTimestamp64Micro(now64(6))")), ChronoUnit.MICROS);
    }

    /** The expiry of a lock's only holder, returned once a renewal would show as a later one. */
    public Instant expiryBeforeRenewal(LockClient observer, String name) {
        Instant expiry = expiry(observer, name);
        if (protocol == Protocol.CLASSIC) {
            // Its table keeps whole seconds.
            long second = serverTime().getEpochSecond();
            await().until(() -> serverTime().getEpochSecond() > second);
        }
        return expiry;
    }

    public static Instant expiry(LockClient observer, String name) {
        return observer.status(name).holders().get(0).expiresAt();
    }

    public String qualified() {
        return database + "." + table;
    }

    public <T extends AutoCloseable> T closing(T resource) {
        opened.push(resource);
        return resource;
    }

    /** The test then waits for its clients to close, which it otherwise leaves to the background. */
    public void lastOfAll(Runnable task) {
        lastOfAll = task;
    }

    public static <T> T get(Future<T> future) throws Exception {
        return future.get(20, TimeUnit.SECONDS);
    }

    /** For one that is no extension of its test. */
    public void end() {
        afterEach(null);
    }

    @Override
    public void afterEach(ExtensionContext context) {
        proxies.forEach(FaultProxy::heal);
        List<AutoCloseable> resources = List.copyOf(opened);
        try {
            Closings.closeAll(resources.stream()
                    .filter(resource -> !(resource instanceof LockClient))
                    .toList());
            proxies.forEach(FaultProxy::requireGatesMet);
        } finally {
            List<AutoCloseable> clients =
                    resources.stream().filter(LockClient.class::isInstance).toList();
            if (lastOfAll == null) {
                Closings.start(context, clients, List.copyOf(proxies));
            } else {
                Closings.closeAll(
                        Stream.concat(clients.stream(), proxies.stream()).toList());
                lastOfAll.run();
            }
        }
        Closings.reportFinished();
    }
}
