package io.github.clickhouselock;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.engine.EventLoop;
import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.HistoryStore;
import io.github.clickhouselock.store.history.JdbcHistory;
import io.github.clickhouselock.store.jdbc.Connections;
import io.github.clickhouselock.store.jdbc.DataSourceConnections;
import io.github.clickhouselock.store.jdbc.Database;
import io.github.clickhouselock.store.jdbc.DriverConnections;
import io.github.clickhouselock.store.jdbc.Jdbc;
import io.github.clickhouselock.store.jdbc.ServerUrl;
import io.github.clickhouselock.store.memory.MemoryDatabase;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Configures a {@link LockClient}. Give it either a {@code serverUrl} or a {@code dataSource}. */
public final class LockClientBuilder {
    private static final Logger LOG = LoggerFactory.getLogger(LockClient.class);
    private static final String MEMORY = "memory:";

    private @Nullable String serverUrl;
    private @Nullable Duration history;
    private @Nullable String username;
    private @Nullable String password;
    private @Nullable DataSource dataSource;
    private @Nullable String database;
    private @Nullable String owner;
    private @Nullable Executor executor;
    private String table = Defaults.TABLE;
    private @Nullable Protocol protocol;
    private boolean createTable = true;
    private Duration requestTimeout = Defaults.duration(Defaults.REQUEST_TIMEOUT);
    private final List<LockListener> listeners = new ArrayList<>();

    LockClientBuilder() {}

    /** Such as {@code http://host:8123/db}, {@code jdbc:clickhouse://…} or {@code clickhouse://user:pass@…}. For tests, {@code memory:<name>} needs no server, and is shared by the clients of one JVM that use that name. */
    public LockClientBuilder serverUrl(@Nullable String serverUrl) {
        this.serverUrl = serverUrl;
        return this;
    }

    /** By default the URL's user, or {@code default}. */
    public LockClientBuilder username(@Nullable String username) {
        this.username = username;
        return this;
    }

    /** By default the URL's password, or none. */
    public LockClientBuilder password(@Nullable String password) {
        this.password = password;
        return this;
    }

    /** Connections to ClickHouse, instead of a URL and credentials. */
    public LockClientBuilder dataSource(@Nullable DataSource dataSource) {
        this.dataSource = dataSource;
        return this;
    }

    /** By default the URL's or the connection's. It must exist. */
    public LockClientBuilder database(@Nullable String database) {
        this.database = database == null ? null : Limits.text("database", database, 200);
        return this;
    }

    /** The lock table; {@code camel_lock} by default. */
    public LockClientBuilder table(String table) {
        this.table = Limits.text("table", table, 200);
        return this;
    }

    /**
     * By default {@link Protocol#QUEUE}, or {@link Protocol#KEEPER} if the table is one of that protocol, the URL lists
     * several servers, or the server is ClickHouse Cloud.
     */
    public LockClientBuilder protocol(@Nullable Protocol protocol) {
        this.protocol = protocol;
        return this;
    }

    /** Whether a missing table is created; true by default. When false, the error carries the DDL. */
    public LockClientBuilder createTable(boolean createTable) {
        this.createTable = createTable;
        return this;
    }

    /** Longest wait for one statement, and the bound on a single try; 10 seconds by default. */
    public LockClientBuilder requestTimeout(Duration requestTimeout) {
        this.requestTimeout = Limits.atMost(
                "requestTimeout", Limits.positive("requestTimeout", requestTimeout), Duration.ofHours(1), "the limit");
        return this;
    }

    /** How operators see this client; {@code pid@host} by default. It need not be unique. */
    public LockClientBuilder owner(@Nullable String owner) {
        this.owner = owner == null ? null : Limits.text("owner", owner, 200);
        return this;
    }

    /**
     * Where futures complete and loss callbacks run; by default a pool of the client's that grows as needed. It must
     * not block or run a task on the submitting thread. A task that it rejects runs in the client's own pool.
     */
    public LockClientBuilder executor(@Nullable Executor executor) {
        this.executor = executor;
        return this;
    }

    /**
     * Keeps a row for each finished hold and failed wait for this long, from 1 second to 3,650 days; see {@link
     * LockClient#history}. Null or zero, the default, keeps none.
     */
    public LockClientBuilder history(@Nullable Duration history) {
        boolean off = history == null || Limits.time("history", history).isZero();
        if (history != null && !off && history.toSeconds() == 0) {
            throw new IllegalArgumentException(
                    "history (" + Text.of(history) + ") is under a second; write its unit, as in 30d");
        }
        this.history = off ? null : history;
        return this;
    }

    /** Adds a listener. */
    public LockClientBuilder listener(LockListener listener) {
        listeners.add(listener);
        return this;
    }

    /**
     * The statements that create the lock table and the tables beside it, for use with {@code createTable(false)}. No
     * server is asked, so set the protocol and the database where only a server could tell them.
     */
    public List<String> ddl() {
        ServerUrl url = url();
        return Stores.ddl(
                requireNonNullElse(knownProtocol(url), Protocol.QUEUE),
                requireNonNullElse(database(url), "default"),
                table);
    }

    /** Makes the client without contacting ClickHouse; see {@link LockClient#check}. */
    public LockClient build() {
        ServerUrl url = url();
        String shownOwner =
                owner != null ? owner : ManagementFactory.getRuntimeMXBean().getName();
        String clientId = HexFormat.of().toHexDigits(new java.security.SecureRandom().nextLong());
        EventLoop loop = new EventLoop(threads("loop"));
        Protocol known = knownProtocol(url);
        // Both protocols that can be detected take the same requests.
        Protocol assumed = requireNonNullElse(known, Protocol.QUEUE);
        AtomicReference<Optional<Protocol>> inUse =
                new AtomicReference<>(isInMemory() ? Optional.of(assumed) : Optional.empty());
        Stores stores;
        HistoryStore pastHolds;
        if (isInMemory()) {
            MemoryDatabase memory = memory();
            stores = Stores.inMemory(assumed, loop, memory, clientId, shownOwner);
            pastHolds = memory.history();
        } else {
            Database tables = tables(loop, url, "sql");
            Function<Protocol, Stores> open = chosen -> {
                inUse.set(Optional.of(chosen));
                return Stores.open(chosen, loop, tables, clientId, shownOwner);
            };
            stores = known != null ? open.apply(known) : DetectedStores.of(tables, open);
            pastHolds = new JdbcHistory(tables(loop, url, "history"));
        }
        CallbackThreads callbacks = new CallbackThreads(executor, threads("work"));
        return new LockClient(
                new LockEngine(loop, stores.locks()),
                stores,
                new Events(
                        listeners, callbacks, new History(loop, pastHolds, history, clientId, shownOwner), shownOwner),
                clientId,
                assumed,
                inUse::get,
                requestTimeout,
                () -> {
                    callbacks.retire();
                    loop.retire();
                });
    }

    private boolean isInMemory() {
        return serverUrl != null && serverUrl.strip().toLowerCase(Locale.ROOT).startsWith(MEMORY);
    }

    private MemoryDatabase memory() {
        String name = requireNonNull(serverUrl).strip().substring(MEMORY.length());
        if (name.isBlank() || dataSource != null) {
            throw new IllegalArgumentException("serverUrl=memory: needs a name, as in memory:test, and no dataSource");
        }
        LOG.warn(
                "serverUrl={} keeps locks in this JVM, and excludes no other process. It is for tests",
                Text.quote(MEMORY + name));
        return MemoryDatabase.of(name, database, table);
    }

    private @Nullable ServerUrl url() {
        return serverUrl == null || serverUrl.isBlank() || isInMemory() ? null : new ServerUrl(serverUrl);
    }

    private @Nullable Protocol knownProtocol(@Nullable ServerUrl url) {
        return (protocol == null && url != null && url.endpoints().size() > 1) ? Protocol.KEEPER : protocol;
    }

    private @Nullable String database(@Nullable ServerUrl url) {
        return database != null || url == null ? database : url.database();
    }

    private Database tables(EventLoop loop, @Nullable ServerUrl url, String job) {
        Jdbc jdbc = new Jdbc(loop, connections(url), requestTimeout, threads(job));
        return new Database(jdbc, database(url), table, createTable, Stores.LOCK_SCHEMAS);
    }

    private Connections connections(@Nullable ServerUrl url) {
        if (dataSource != null) {
            if (url != null || username != null || password != null) {
                throw new IllegalArgumentException(
                        "dataSource replaces serverUrl, username and password; set it or them, not both");
            }
            return new DataSourceConnections(dataSource);
        }
        if (url == null) {
            throw new IllegalArgumentException(
                    "serverUrl is missing; set it, such as to http://localhost:8123/default, or set dataSource");
        }
        if (protocol == Protocol.QUEUE && url.endpoints().size() > 1) {
            throw new IllegalArgumentException("serverUrl names several servers, and under protocol=queue each would"
                    + " grant the lock; name one, or use protocol=keeper");
        }
        return new DriverConnections(url, username, password, requestTimeout);
    }

    private static ThreadFactory threads(String job) {
        AtomicInteger count = new AtomicInteger();
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        return task -> {
            // It inherits no thread-locals, such as the logging context of the caller who happened to start it.
            Thread thread = new Thread(null, task, "clickhouse-lock-" + job + "-" + count.incrementAndGet(), 0, false);
            thread.setDaemon(true);
            thread.setContextClassLoader(loader);
            return thread;
        };
    }
}
