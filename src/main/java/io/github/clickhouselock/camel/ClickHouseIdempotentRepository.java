package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.camel.hold.LockSource;
import io.github.clickhouselock.camel.hold.RouteHooks;
import io.github.clickhouselock.camel.idempotent.KeyTerms;
import io.github.clickhouselock.camel.idempotent.RepositoryCalls;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Limits;
import java.time.Duration;
import java.util.Objects;
import org.apache.camel.CamelContext;
import org.apache.camel.CamelContextAware;
import org.apache.camel.Exchange;
import org.apache.camel.spi.IdempotentRepository;
import org.apache.camel.support.service.ServiceSupport;
import org.jspecify.annotations.Nullable;

/**
 * Lets each key, such as a file, be worked on by one node, once. A key in progress is a lease, so the key of a node that
 * crashes frees itself; a finished key is remembered for the URI's {@code retention}.
 *
 * <pre>{@code
 * bindToRegistry("files", new ClickHouseIdempotentRepository("clickhouse-lock:inbox"));
 * from("file:inbox?readLock=idempotent&idempotentRepository=#files").to("direct:load");
 * }</pre>
 *
 * <p>When ClickHouse fails, its methods throw {@code LockStoreException} rather than guess.
 */
public class ClickHouseIdempotentRepository extends ServiceSupport implements IdempotentRepository, CamelContextAware {
    private @Nullable String uri;
    private @Nullable CamelContext context;
    // It outlasts a stop, because Camel stops a repository with one route while others still use it.
    private volatile @Nullable Opened opened;

    private record Opened(ClickHouseLockComponent component, RepositoryCalls calls) {}

    /** For YAML, XML and Spring beans, which then call {@link #setUri}. */
    public ClickHouseIdempotentRepository() {}

    /** Takes a lock's URI, such as {@code clickhouse-lock:inbox?retention=90d}. Each key's lock is {@code inbox:<key>}. */
    public ClickHouseIdempotentRepository(String uri) {
        this.uri = uri;
    }

    public @Nullable String getUri() {
        return uri;
    }

    public void setUri(String uri) {
        this.uri = uri;
    }

    @Override
    public @Nullable CamelContext getCamelContext() {
        return context;
    }

    @Override
    public void setCamelContext(CamelContext context) {
        this.context = context;
        RouteHooks.install(context);
    }

    @Override
    protected void doStart() {
        calls();
    }

    private RepositoryCalls calls() {
        Opened open = opened;
        // A context that is started again may have another component.
        boolean outdated = open != null && open.component().isStopped() && context != null && context.isRunAllowed();
        return open != null && !outdated ? open.calls() : open();
    }

    private synchronized RepositoryCalls open() {
        if (context == null) {
            throw new IllegalStateException(
                    "This ClickHouseIdempotentRepository has no CamelContext; bind it to the registry, or call setCamelContext");
        }
        ClickHouseLockEndpoint endpoint =
                ClickHouseLockEndpoint.resolve(context, uri, "ClickHouseIdempotentRepository");
        Opened earlier = opened;
        if (earlier != null && earlier.component().equals(endpoint.getComponent())) {
            return earlier.calls();
        }
        EndpointOptions options = new EndpointOptions(endpoint);
        options.requireNoProducerOptions("A ClickHouseIdempotentRepository", false);
        if (options.terms.mode() != LockMode.EXCLUSIVE
                || options.terms.permits() != 1
                || !OptionValues.duration("holdAtLeast", endpoint.getHoldAtLeast())
                        .isZero()
                || !OptionValues.duration("linger", endpoint.getLinger()).isZero()) {
            throw new IllegalArgumentException(
                    "A ClickHouseIdempotentRepository takes no mode, permits, holdAtLeast or linger; remove it");
        }
        Duration retention = OptionValues.duration(
                "retention", Objects.requireNonNullElse(endpoint.getRetention(), Defaults.RETENTION));
        Limits.retention(retention);
        LockSource source = options.terms.source();
        source.client().internals().requireTokens("A ClickHouseIdempotentRepository");
        source.checkOnce();
        KeyTerms terms =
                new KeyTerms(options.request, retention, OptionValues.duration("timeout", endpoint.getTimeout()));
        RepositoryCalls calls = new RepositoryCalls(context, source::client, terms);
        source.checkAtStart(calls::check);
        opened = new Opened(endpoint.getComponent(), calls);
        return calls;
    }

    /** Starts a key. False if it is finished, or in progress on any node. */
    @Override
    public boolean add(String key) {
        return calls().add(null, key);
    }

    /**
     * Like {@link #add(String)}. For {@code idempotentConsumer} it is false only if the key is finished: while the key is
     * in progress it waits, and after the URI's {@code timeout} throws {@code LockTimeoutException}.
     */
    @Override
    public boolean add(Exchange exchange, String key) {
        return calls().add(exchange, key);
    }

    /** Whether the key is finished, or in progress on any node. */
    @Override
    public boolean contains(String key) {
        return calls().contains(key);
    }

    /**
     * Marks a key as finished.
     *
     * @throws io.github.clickhouselock.LockLostException if its lease was lost, so that another node may do it too
     */
    @Override
    public boolean confirm(String key) {
        calls().confirm(null, key);
        return true;
    }

    @Override
    public boolean confirm(Exchange exchange, String key) {
        calls().confirm(exchange, key);
        return true;
    }

    /** Lets a key be started again, whether this node has it in progress or it is finished. */
    @Override
    public boolean remove(String key) {
        return calls().remove(null, key);
    }

    /** Gives back a key whose exchange has failed. A key that another exchange has finished stays finished. */
    @Override
    public boolean remove(Exchange exchange, String key) {
        return calls().remove(exchange, key);
    }

    /** Forgets every finished key of this name, and gives back those that this node has in progress. */
    @Override
    public void clear() {
        calls().clear();
    }
}
