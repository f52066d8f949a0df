package io.github.clickhouselock;

import io.github.clickhouselock.events.Events;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.wiring.ClientSettings;
import io.github.clickhouselock.wiring.Wiring;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Configures a {@link LockClient}. Give it either a {@code serverUrl} or a {@code dataSource}. */
public final class LockClientBuilder {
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
     * By default {@link Protocol#QUEUE} on a server with no Keeper, and otherwise what the cluster has chosen for the
     * table: {@link Protocol#KEEPER} for a new one, where that can run. Setting {@code QUEUE} says that this server
     * stands alone.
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
        return settings().ddl();
    }

    /** Makes the client without contacting ClickHouse; see {@link LockClient#check}. */
    public LockClient build() {
        return new LockClient(new Wiring(
                settings(), listeners.stream().<Events.Listener>map(Told::new).toList(), LockStoreException::new));
    }

    private ClientSettings settings() {
        return new ClientSettings(
                serverUrl,
                username,
                password,
                dataSource,
                database,
                table,
                protocol == null ? null : protocol.kind(),
                createTable,
                requestTimeout,
                owner != null ? owner : ManagementFactory.getRuntimeMXBean().getName(),
                executor,
                history);
    }

    private record Told(LockListener listener) implements Events.Listener {
        @Override
        public void acquired(String name, Duration waited) {
            listener.acquired(name, waited);
        }

        @Override
        public void busy(String name, Duration waited) {
            listener.busy(name, waited);
        }

        @Override
        public void failed(String name, Duration waited) {
            listener.failed(name, waited);
        }

        @Override
        public void released(String name, Duration held) {
            listener.released(name, held);
        }

        @Override
        public void loadEnded(String table, String outcome, long rows, Duration took) {
            listener.loadEnded(table, outcome, rows, took);
        }

        @Override
        public void loadsUnfinished(String table, int count) {
            listener.loadsUnfinished(table, count);
        }

        @Override
        public void lost(String name) {
            listener.lost(name);
        }

        @Override
        public void reaped(ClaimInfo stale) {
            listener.reaped(LockInfo.of(List.of(stale)).get(0));
        }
    }
}
