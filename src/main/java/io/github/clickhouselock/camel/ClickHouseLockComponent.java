package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockClientBuilder;
import io.github.clickhouselock.LockException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.hold.LockSource;
import io.github.clickhouselock.camel.hold.RetainedClient;
import io.github.clickhouselock.camel.hold.RouteHooks;
import io.github.clickhouselock.camel.monitoring.Monitoring;
import io.github.clickhouselock.camel.waiting.SegmentThreads;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.load.client.LoadWatch;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import javax.sql.DataSource;
import org.apache.camel.CamelContext;
import org.apache.camel.Endpoint;
import org.apache.camel.spi.Metadata;
import org.apache.camel.support.DefaultComponent;
import org.apache.camel.util.PropertiesHelper;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Locks in one ClickHouse table. Register a second component for a second table. */
@org.apache.camel.spi.annotations.Component(ClickHouseLockComponent.SCHEME)
public class ClickHouseLockComponent extends DefaultComponent {
    /** The URI scheme, and the name under which Camel finds this component. */
    public static final String SCHEME = "clickhouse-lock";

    static final String DURATION = "java.time.Duration";

    static final String SYNCHRONOUS = "When true, an exchange waits for the lock and runs on its own thread, so that"
            + " its consumer keeps its order and its limit. When false, it waits without a thread. By default true for"
            + " an exchange of a batch consumer, such as file, and otherwise false. A load leaves its thread only if its own endpoint says false.";

    private static final Logger LOG = LoggerFactory.getLogger(ClickHouseLockComponent.class);

    @Metadata(
            secret = true,
            description =
                    "The server and database: http(s)://host:port/db, jdbc:clickhouse://host:port/db, jdbc:ch://host:port/db or clickhouse://user:pass@host:port/db. In tests, memory:name needs no server.")
    private @Nullable String serverUrl;

    @Metadata(label = "security", secret = true, description = "The user. By default the URL's, or default.")
    private @Nullable String username;

    @Metadata(label = "security", secret = true, description = "The password. By default the URL's, or none.")
    private @Nullable String password;

    @Metadata(label = "advanced", description = "Used instead of serverUrl, username and password. Never autowired.")
    private @Nullable DataSource dataSource;

    @Metadata(description = "The database of the lock table. By default the URL's.")
    private @Nullable String database;

    @Metadata(defaultValue = Defaults.TABLE, description = "The lock table.")
    private String table = Defaults.TABLE;

    @Metadata(
            defaultValue = Defaults.PROTOCOL,
            enums = "queue,classic,keeper",
            description =
                    "How the lock is kept in the table. If it is not set, keeper is used where queue cannot work: on a keeper table, with several servers in serverUrl, and on ClickHouse Cloud.")
    private @Nullable String protocol;

    @Metadata(defaultValue = "true", description = "Creates a missing table. When false, the error carries the DDL.")
    private boolean createTable = true;

    @Metadata(
            defaultValue = Defaults.REQUEST_TIMEOUT,
            javaType = DURATION,
            description = "Longest wait for one statement, and the bound on a timeout=0 try.")
    private String requestTimeout = Defaults.REQUEST_TIMEOUT;

    @Metadata(description = "How operators see this node. By default its process id and host name.")
    private @Nullable String owner;

    @Metadata(
            javaType = DURATION,
            description = "Keeps a row for each finished hold and failed wait for this long. Off by default.")
    private @Nullable String history;

    @Metadata(defaultValue = Defaults.TIMEOUT, javaType = DURATION, description = "The endpoints' default timeout.")
    private String timeout = Defaults.TIMEOUT;

    @Metadata(defaultValue = Defaults.LEASE, javaType = DURATION, description = "The endpoints' default lease.")
    private String lease = Defaults.LEASE;

    @Metadata(label = "advanced", javaType = DURATION, description = "The endpoints' default settle.")
    private @Nullable String settle;

    @Metadata(label = "advanced", javaType = DURATION, description = "The endpoints' default retryDelay.")
    private @Nullable String retryDelay;

    @Metadata(description = SYNCHRONOUS)
    private @Nullable Boolean synchronous;

    @Metadata(
            label = "advanced",
            description =
                    "Where segments go on after waiting without a thread. By default a pool of Camel's that grows as needed.")
    private @Nullable ExecutorService executorService;

    final LockSource source = new Source();
    private final Object clientGuard = new Object();
    private volatile @Nullable SegmentThreads threads;
    private volatile @Nullable LockClient client;
    private @Nullable Loader loader;
    private volatile boolean checked;

    /** Camel also calls a component stopped that has not started yet. */
    private boolean hasStopped;

    private @Nullable Monitoring monitoring;

    @Override
    public void setCamelContext(CamelContext context) {
        if (!context.equals(getCamelContext())) {
            SecretProperties.maskPlaceholders(context);
        }
        super.setCamelContext(context);
        RouteHooks.install(context);
        SecretProperties.maskServerUrl(context);
    }

    @Override
    protected Endpoint createEndpoint(String uri, String remaining, Map<String, Object> parameters) throws Exception {
        // Camel's own error for an unknown option would print its value.
        for (String secret : List.of("serverUrl", "password")) {
            if (parameters.keySet().stream().anyMatch(secret::equalsIgnoreCase)) {
                throw new IllegalArgumentException(
                        secret + " is an option of the component, not of an endpoint; set camel.component." + SCHEME
                                + "." + secret);
            }
        }
        ClickHouseLockEndpoint endpoint = new ClickHouseLockEndpoint(uri, this, remaining);
        endpoint.setTimeout(timeout);
        endpoint.setLease(lease);
        endpoint.setSettle(settle);
        endpoint.setSynchronous(synchronous);
        endpoint.setRetryDelay(retryDelay);
        endpoint.setSettings(PropertiesHelper.extractProperties(parameters, "settings."));
        endpoint.setColumn(PropertiesHelper.extractProperties(parameters, "column."));
        boolean hasOwnSynchronous = parameters.containsKey("synchronous");
        setProperties(endpoint, parameters);
        endpoint.loadsLeaveTheirThread = hasOwnSynchronous && Boolean.FALSE.equals(endpoint.getSynchronous());
        return endpoint;
    }

    /** The plain Java client behind this component. Do not close it: Camel does, or under Spring Boot, Spring. */
    public LockClient client() {
        LockClient current = client;
        if (current != null) {
            return current;
        }
        synchronized (clientGuard) {
            if (client == null) {
                if (isStoppingOrStopped() && hasStopped) {
                    throw new RejectedExecutionException("The clickhouse-lock component is stopped");
                }
                client = newClient();
            }
            return client;
        }
    }

    Loader loader() {
        synchronized (clientGuard) {
            if (loader == null) {
                loader = new Loader(client());
            }
            return loader;
        }
    }

    private Optional<LoadWatch> loadWatch() {
        synchronized (clientGuard) {
            return Optional.ofNullable(loader).map(inUse -> inUse.feeds().watch());
        }
    }

    // The stale locks are marked as reported by now, so a failure here must not keep them from the caller.
    void cleanUpLoads(String name) {
        try {
            if (Loader.canUse(client())) {
                loader().cleanup(name);
            }
        } catch (LockException e) {
            LOG.warn("Could not clean up the loads of dead nodes: {}", e.getMessage());
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private LockClient newClient() {
        if (dataSource == null && (serverUrl == null || serverUrl.isBlank())) {
            throw new IllegalArgumentException(
                    "The clickhouse-lock component has no serverUrl. Set camel.component.clickhouse-lock.serverUrl, such as to http://localhost:8123/default, or set its dataSource");
        }
        LockClientBuilder builder = LockClient.builder();
        if (getCamelContext() != null) {
            Monitoring.listeners(getCamelContext()).forEach(builder::listener);
        }
        return builder.serverUrl(serverUrl)
                .username(username)
                .password(password)
                .dataSource(dataSource)
                .database(database)
                .table(table)
                .protocol(protocol == null ? null : protocol())
                .createTable(createTable)
                .requestTimeout(OptionValues.duration("requestTimeout", requestTimeout))
                .owner(owner)
                .history(history == null || history.isBlank() ? null : OptionValues.duration("history", history))
                .executor(task -> source.threads().execute(task))
                .build();
    }

    Protocol protocol() {
        return OptionValues.choice("protocol", getProtocol(), Protocol.class);
    }

    @Override
    protected void doStart() throws Exception {
        super.doStart();
        checked = false;
        threads = new SegmentThreads(getCamelContext(), executorService);
        monitoring = new Monitoring(
                getCamelContext(),
                new ManagedLocks(table, this::client),
                this::client,
                this::loadWatch,
                Map.of("table", table));
    }

    @Override
    protected void doStop() throws Exception {
        if (monitoring != null) {
            monitoring.remove();
            monitoring = null;
        }
        LockClient closing = null;
        synchronized (clientGuard) {
            hasStopped = true;
            if (loader != null) {
                loader.close();
                loader = null;
            }
            RetainedClient retained = getCamelContext() == null
                    ? null
                    : getCamelContext().getCamelContextExtension().getContextPlugin(RetainedClient.class);
            if (retained == null || retained.client() != client) {
                closing = client;
                client = null;
            }
        }
        if (closing != null) {
            closing.close();
        }
        if (threads != null) {
            threads.stop();
            threads = null;
        }
        super.doStop();
    }

    public @Nullable Boolean getSynchronous() {
        return synchronous;
    }

    public void setSynchronous(@Nullable Boolean synchronous) {
        this.synchronous = synchronous;
    }

    public @Nullable ExecutorService getExecutorService() {
        return executorService;
    }

    public void setExecutorService(@Nullable ExecutorService executorService) {
        this.executorService = executorService;
    }

    public @Nullable String getServerUrl() {
        return serverUrl;
    }

    public void setServerUrl(@Nullable String serverUrl) {
        this.serverUrl = serverUrl;
        if (getCamelContext() != null) {
            SecretProperties.maskServerUrl(getCamelContext());
        }
    }

    public @Nullable String getUsername() {
        return username;
    }

    public void setUsername(@Nullable String username) {
        this.username = username;
    }

    public @Nullable String getPassword() {
        return password;
    }

    public void setPassword(@Nullable String password) {
        this.password = password;
    }

    public @Nullable DataSource getDataSource() {
        return dataSource;
    }

    public void setDataSource(@Nullable DataSource dataSource) {
        this.dataSource = dataSource;
    }

    public @Nullable String getDatabase() {
        return database;
    }

    public void setDatabase(@Nullable String database) {
        this.database = database;
    }

    public String getTable() {
        return table;
    }

    public void setTable(String table) {
        this.table = table;
    }

    public String getProtocol() {
        return protocol == null ? Defaults.PROTOCOL : protocol;
    }

    public void setProtocol(@Nullable String protocol) {
        this.protocol = protocol;
    }

    public boolean isCreateTable() {
        return createTable;
    }

    public void setCreateTable(boolean createTable) {
        this.createTable = createTable;
    }

    public String getRequestTimeout() {
        return requestTimeout;
    }

    public void setRequestTimeout(String requestTimeout) {
        this.requestTimeout = requestTimeout;
    }

    public @Nullable String getOwner() {
        return owner;
    }

    public void setOwner(@Nullable String owner) {
        this.owner = owner;
    }

    public @Nullable String getHistory() {
        return history;
    }

    public void setHistory(@Nullable String history) {
        this.history = history;
    }

    public String getTimeout() {
        return timeout;
    }

    public void setTimeout(String timeout) {
        this.timeout = timeout;
    }

    public String getLease() {
        return lease;
    }

    public void setLease(String lease) {
        this.lease = lease;
    }

    public @Nullable String getSettle() {
        return settle;
    }

    public void setSettle(@Nullable String settle) {
        this.settle = settle;
    }

    public @Nullable String getRetryDelay() {
        return retryDelay;
    }

    public void setRetryDelay(@Nullable String retryDelay) {
        this.retryDelay = retryDelay;
    }

    private final class Source implements LockSource {
        @Override
        public LockClient client() {
            return ClickHouseLockComponent.this.client();
        }

        @Override
        public SegmentThreads threads() {
            SegmentThreads current = threads;
            if (current == null) {
                throw new RejectedExecutionException("The clickhouse-lock component is stopped");
            }
            return current;
        }

        @Override
        public void checkOnce() {
            if (!checked) {
                checkAtStart(client()::check);
                checked = true;
            }
        }

        @Override
        public void checkAtStart(Runnable check) {
            try {
                check.run();
            } catch (LockStoreException e) {
                if (!e.isRetryable()) {
                    throw e;
                }
                LOG.warn("Starting without the lock table; locks will work once it answers: {}", e.getMessage());
            }
        }
    }
}
