package io.github.clickhouselock.camel;

import static io.github.clickhouselock.camel.ClickHouseLockComponent.DURATION;

import io.github.clickhouselock.internal.Defaults;
import java.util.Map;
import org.apache.camel.CamelContext;
import org.apache.camel.Category;
import org.apache.camel.Endpoint;
import org.apache.camel.Processor;
import org.apache.camel.Producer;
import org.apache.camel.spi.InterceptSendToEndpoint;
import org.apache.camel.spi.Metadata;
import org.apache.camel.spi.UriEndpoint;
import org.apache.camel.spi.UriParam;
import org.apache.camel.spi.UriPath;
import org.apache.camel.support.ScheduledPollEndpoint;
import org.jspecify.annotations.Nullable;

/** Takes, releases and inspects distributed locks that are kept in ClickHouse. */
@UriEndpoint(
        firstVersion = "1.0.0",
        scheme = ClickHouseLockComponent.SCHEME,
        title = "ClickHouse Lock",
        syntax = "clickhouse-lock:name",
        category = {Category.CLUSTERING, Category.DATABASE},
        headersClass = ClickHouseLockHeaders.class)
public class ClickHouseLockEndpoint extends ScheduledPollEndpoint {
    @UriPath(
            description =
                    "The lock's name, or for a load its table. For the consumer, list and cleanup it also covers its keys, and an asterisk covers all locks.")
    @Metadata(required = true)
    private String name;

    @UriParam(
            label = "producer",
            defaultValue = "acquire",
            enums = "acquire,release,renew,status,list,forceRelease,cleanup,readState,writeState,load",
            description = "What the producer does.")
    private String operation = "acquire";

    @UriParam(label = "producer", description = "Simple expression whose result is added to the name, as name:key.")
    private @Nullable String key;

    @UriParam(
            label = "producer",
            description =
                    "Simple expression giving a collection or comma-separated text. Locks name:key for each of up to 100, all or none.")
    private @Nullable String keys;

    @UriParam(
            label = "advanced",
            javaType = DURATION,
            description =
                    "In the URI of a ClickHouseIdempotentRepository, how long a finished key is remembered. By default "
                            + Defaults.RETENTION + ".")
    private @Nullable String retention;

    @UriParam(
            label = "producer",
            defaultValue = Defaults.TIMEOUT,
            javaType = DURATION,
            description = "Elapsed time allowed for acquiring. 0 tries once.")
    private String timeout = Defaults.TIMEOUT;

    @UriParam(
            label = "producer",
            defaultValue = Defaults.LEASE,
            javaType = DURATION,
            description = "A lock not renewed for this long is stale. It is renewed automatically while held.")
    private String lease = Defaults.LEASE;

    @UriParam(
            label = "producer,advanced",
            javaType = DURATION,
            description = "Least wait between insert and verify. By default 0, and 1s for classic.")
    private @Nullable String settle;

    @UriParam(
            label = "producer,advanced",
            javaType = DURATION,
            description = "Pause between looks at a busy lock. By default adaptive, and 1s for classic.")
    private @Nullable String retryDelay;

    @UriParam(
            label = "producer",
            defaultValue = "fail",
            enums = "fail,skip",
            description =
                    "With skip, a busy lock makes the policy skip its segment, and the producer go on without the lock.")
    private String onBusy = "fail";

    @UriParam(
            label = "producer",
            defaultValue = "0",
            javaType = DURATION,
            description = "The lock stays taken until this long after acquiring, without delaying the exchange.")
    private String holdAtLeast = "0";

    @UriParam(
            label = "producer",
            javaType = DURATION,
            description = "Renewal stops after this long, and the lock counts as lost.")
    private @Nullable String holdAtMost;

    @UriParam(
            label = "producer",
            defaultValue = "0",
            javaType = DURATION,
            description =
                    "Keeps the claim this long after a release, up to 100ms, so that this node's next exchange takes the lock with no statement.")
    private String linger = "0";

    @UriParam(
            label = "producer",
            defaultValue = "true",
            description =
                    "When false, the producer's lock outlives the exchange, without automatic renewal, until it is released or stale.")
    private boolean releaseOnCompletion = true;

    @UriParam(
            label = "producer",
            description =
                    "Simple expression naming the hold that release or renew means, when another exchange took it.")
    private @Nullable String lockId;

    @UriParam(
            label = "producer",
            defaultValue = "exclusive",
            enums = "exclusive,shared",
            description = "Shared holders work side by side, and never beside an exclusive one. Not for classic.")
    private String mode = "exclusive";

    @UriParam(
            label = "producer",
            defaultValue = "1",
            description = "At most this many holders across the cluster. Not for classic.")
    private int permits = 1;

    @UriParam(label = "producer", description = ClickHouseLockComponent.SYNCHRONOUS)
    private @Nullable Boolean synchronous;

    @UriParam(
            label = "producer",
            defaultValue = "append",
            enums = "append,replacePartitions,replaceTable",
            description =
                    "Whether a load adds to its table, replaces the partitions that it has rows for, or replaces all.")
    private String loadMode = "append";

    @UriParam(
            label = "producer",
            description = "Simple expression that says which load this is. By default the consumed file's name.")
    private @Nullable String loadId;

    @UriParam(
            label = "producer",
            description = "The ClickHouse format of a load's body. By default the file's extension tells it.")
    private @Nullable String format;

    @UriParam(
            label = "producer",
            defaultValue = "false",
            description = "The body of a load is a SELECT that the server runs.")
    private boolean query;

    @UriParam(
            label = "producer",
            defaultValue = "true",
            description = "Rejects a load with a value that ClickHouse would silently turn into another.")
    private boolean strict = true;

    @UriParam(
            label = "producer",
            defaultValue = "false",
            description = "Loads although the table's materialized views cannot be kept in step.")
    private boolean ignoreViews;

    @UriParam(
            label = "producer",
            prefix = "settings.",
            multiValue = true,
            description = "ClickHouse settings for reading a load's body, each as settings.name=value.")
    private Map<String, Object> settings = Map.of();

    @UriParam(
            label = "producer",
            description =
                    "A language tag, such as de-DE, that settles the order of day and month and the marks in a load's numbers.")
    private @Nullable String locale;

    @UriParam(
            label = "producer",
            prefix = "column.",
            multiValue = true,
            description =
                    "Fills a column of a load from an SQL expression over the body's fields, each as column.name=expression.")
    private Map<String, Object> column = Map.of();

    @UriParam(
            label = "producer",
            defaultValue = "0",
            description = "How many rows with a bad value a load may leave out, and keep in the table of rejects.")
    private int maxBadRows;

    private final ClickHouseLockComponent component;

    /** Its own URI says {@code synchronous=false}. The component's default is for locks alone. */
    boolean loadsLeaveTheirThread;

    ClickHouseLockEndpoint(String uri, ClickHouseLockComponent component, String name) {
        super(uri, component);
        this.component = component;
        this.name = name;
    }

    /** Finds the lock that a policy's or repository's URI names, also when {@code mockEndpoints()} has wrapped it. */
    static ClickHouseLockEndpoint resolve(CamelContext context, @Nullable String uri, String user) {
        Endpoint found = uri == null ? null : context.getEndpoint(uri);
        while (found instanceof InterceptSendToEndpoint wrapper) {
            found = wrapper.getOriginalEndpoint();
        }
        if (found instanceof ClickHouseLockEndpoint endpoint) {
            return endpoint;
        }
        throw new IllegalArgumentException("The uri of a " + user + " must name a lock, such as clickhouse-lock:sales");
    }

    @Override
    public ClickHouseLockComponent getComponent() {
        return component;
    }

    @Override
    public Producer createProducer() {
        EndpointOptions options = new EndpointOptions(this);
        return options.operation == EndpointOptions.Operation.LOAD
                ? new LoadProducer(this, options)
                : new ClickHouseLockProducer(this, options);
    }

    @Override
    public org.apache.camel.Consumer createConsumer(Processor processor) throws Exception {
        ClickHouseLockConsumer consumer = new ClickHouseLockConsumer(this, processor, new EndpointOptions(this));
        configureConsumer(consumer);
        return consumer;
    }

    public @Nullable Boolean getSynchronous() {
        return synchronous;
    }

    public void setSynchronous(@Nullable Boolean synchronous) {
        this.synchronous = synchronous;
    }

    public @Nullable String getKeys() {
        return keys;
    }

    public void setKeys(@Nullable String keys) {
        this.keys = keys;
    }

    public @Nullable String getRetention() {
        return retention;
    }

    public void setRetention(@Nullable String retention) {
        this.retention = retention;
    }

    public String getName() {
        return name;
    }

    public void setName(String name) {
        this.name = name;
    }

    public String getMode() {
        return mode;
    }

    public void setMode(String mode) {
        this.mode = mode;
    }

    public int getPermits() {
        return permits;
    }

    public void setPermits(int permits) {
        this.permits = permits;
    }

    public String getOperation() {
        return operation;
    }

    public void setOperation(String operation) {
        this.operation = operation;
    }

    public @Nullable String getKey() {
        return key;
    }

    public void setKey(@Nullable String key) {
        this.key = key;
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

    public String getOnBusy() {
        return onBusy;
    }

    public void setOnBusy(String onBusy) {
        this.onBusy = onBusy;
    }

    public String getHoldAtLeast() {
        return holdAtLeast;
    }

    public void setHoldAtLeast(String holdAtLeast) {
        this.holdAtLeast = holdAtLeast;
    }

    public @Nullable String getHoldAtMost() {
        return holdAtMost;
    }

    public void setHoldAtMost(@Nullable String holdAtMost) {
        this.holdAtMost = holdAtMost;
    }

    public String getLinger() {
        return linger;
    }

    public void setLinger(String linger) {
        this.linger = linger;
    }

    public boolean isReleaseOnCompletion() {
        return releaseOnCompletion;
    }

    public void setReleaseOnCompletion(boolean releaseOnCompletion) {
        this.releaseOnCompletion = releaseOnCompletion;
    }

    public @Nullable String getLockId() {
        return lockId;
    }

    public void setLockId(@Nullable String lockId) {
        this.lockId = lockId;
    }

    public String getLoadMode() {
        return loadMode;
    }

    public void setLoadMode(String loadMode) {
        this.loadMode = loadMode;
    }

    public @Nullable String getLoadId() {
        return loadId;
    }

    public void setLoadId(@Nullable String loadId) {
        this.loadId = loadId;
    }

    public @Nullable String getFormat() {
        return format;
    }

    public void setFormat(@Nullable String format) {
        this.format = format;
    }

    public boolean isQuery() {
        return query;
    }

    public void setQuery(boolean query) {
        this.query = query;
    }

    public @Nullable String getLocale() {
        return locale;
    }

    public void setLocale(@Nullable String locale) {
        this.locale = locale;
    }

    public Map<String, Object> getColumn() {
        return column;
    }

    public void setColumn(Map<String, Object> column) {
        this.column = column;
    }

    public int getMaxBadRows() {
        return maxBadRows;
    }

    public void setMaxBadRows(int maxBadRows) {
        this.maxBadRows = maxBadRows;
    }

    public boolean isStrict() {
        return strict;
    }

    public void setStrict(boolean strict) {
        this.strict = strict;
    }

    public boolean isIgnoreViews() {
        return ignoreViews;
    }

    public void setIgnoreViews(boolean ignoreViews) {
        this.ignoreViews = ignoreViews;
    }

    public Map<String, Object> getSettings() {
        return settings;
    }

    public void setSettings(Map<String, Object> settings) {
        this.settings = settings;
    }
}
