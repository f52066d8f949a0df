package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.camel.hold.LockSource;
import io.github.clickhouselock.camel.idempotent.Caller;
import io.github.clickhouselock.camel.idempotent.KeysInProgress;
import io.github.clickhouselock.internal.ClientInternals;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.Objects;
import java.util.function.Predicate;
import org.apache.camel.CamelContext;
import org.apache.camel.CamelContextAware;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.Ordered;
import org.apache.camel.spi.IdempotentRepository;
import org.apache.camel.support.SynchronizationAdapter;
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
    private static final Duration SHORTEST_RETENTION = Duration.ofSeconds(1);
    private static final Duration LONGEST_RETENTION = Duration.ofDays(3650);

    private @Nullable String uri;
    private @Nullable CamelContext context;
    // It outlasts a stop, because Camel stops a repository with one route while others still use it.
    private volatile @Nullable KeysInProgress keys;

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
    }

    @Override
    protected void doStart() {
        keys();
    }

    private KeysInProgress keys() {
        KeysInProgress open = keys;
        return open != null ? open : open();
    }

    private synchronized KeysInProgress open() {
        if (keys != null) {
            return keys;
        }
        if (context == null) {
            throw new IllegalStateException(
                    "This ClickHouseIdempotentRepository has no CamelContext; bind it to the registry, or call setCamelContext");
        }
        ClickHouseLockEndpoint endpoint =
                ClickHouseLockEndpoint.resolve(context, uri, "ClickHouseIdempotentRepository");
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
        if (retention.compareTo(SHORTEST_RETENTION) < 0 || retention.compareTo(LONGEST_RETENTION) > 0) {
            throw new IllegalArgumentException("retention is " + Text.of(retention) + "; use 1s to 3650d");
        }
        LockSource source = options.terms.source();
        ClientInternals.of(source.client()).requireMoreThanLocks("A ClickHouseIdempotentRepository");
        source.checkOnce();
        KeysInProgress opened = new KeysInProgress(
                source::client, options.request, retention, OptionValues.duration("timeout", endpoint.getTimeout()));
        source.checkAtStart(opened::check);
        keys = opened;
        return opened;
    }

    /** Starts a key. False if it is finished, or in progress on any node. */
    @Override
    public boolean add(String key) {
        boolean isNew = keys().start(key, null);
        if (Caller.find() == Caller.FILE_COMPLETION) {
            keys().finish(key, started -> isNew);
        }
        return isNew;
    }

    @Override
    public boolean add(Exchange exchange, String key) {
        boolean isNew = keys().start(key, exchange.getExchangeId());
        if (isNew && Caller.find() == Caller.IDEMPOTENT_CONSUMER) {
            exchange.getExchangeExtension().addOnCompletion(new KeepIfNotRemoved(key, exchange.getExchangeId()));
        }
        return isNew;
    }

    /** Whether the key is finished, or in progress on any node. */
    @Override
    public boolean contains(String key) {
        return keys().isKnown(key);
    }

    /**
     * Marks a key as finished.
     *
     * @throws io.github.clickhouselock.LockLostException if its lease was lost, so that another node may do it too
     */
    @Override
    public boolean confirm(String key) {
        keys().finish(key, started -> true);
        return true;
    }

    @Override
    public boolean confirm(Exchange exchange, String key) {
        // With skipDuplicate=false a duplicate runs too, and says nothing about the original.
        if (exchange.getProperty(ExchangePropertyKey.DUPLICATE_MESSAGE, false, Boolean.class)) {
            keys().finishIfStarted(key, startedBy(exchange));
        } else {
            keys().finish(key, startedBy(exchange));
        }
        return true;
    }

    /** Lets a key be started again, whether this node has it in progress or it is finished. */
    @Override
    public boolean remove(String key) {
        Caller caller = Caller.find();
        Thread thread = Thread.currentThread();
        boolean givenBack = keys().giveBack(
                        key,
                        started ->
                                caller != Caller.FILE_POLL || started.thread().equals(thread));
        return givenBack || (caller == Caller.USER && keys().forget(key));
    }

    /** Gives back a key whose exchange has failed. A key that another exchange has finished stays finished. */
    @Override
    public boolean remove(Exchange exchange, String key) {
        return keys().giveBack(key, startedBy(exchange));
    }

    /** Forgets every finished key of this name, and gives back those that this node has in progress. */
    @Override
    public void clear() {
        keys().forgetAll();
    }

    // Camel hands an exchange's completion on to a copy, as through seda, so any original exchange may end a key.
    private static Predicate<KeysInProgress.Started> startedBy(Exchange exchange) {
        String id = exchange.getExchangeId();
        boolean duplicate = exchange.getProperty(ExchangePropertyKey.DUPLICATE_MESSAGE, false, Boolean.class);
        return started -> !duplicate || id.equals(started.exchangeId());
    }

    /** Under {@code removeOnFailure=false} a failed key counts as done, and Camel tells the repository nothing. */
    private final class KeepIfNotRemoved extends SynchronizationAdapter {
        private final String key;
        private final String exchangeId;

        KeepIfNotRemoved(String key, String exchangeId) {
            this.key = key;
            this.exchangeId = exchangeId;
        }

        @Override
        public void onDone(Exchange exchange) {
            keys().finishIfStarted(key, started -> exchangeId.equals(started.exchangeId()));
        }

        @Override
        public int getOrder() {
            return Ordered.LOWEST;
        }
    }
}
