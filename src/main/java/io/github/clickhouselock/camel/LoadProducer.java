package io.github.clickhouselock.camel;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.camel.feed.KafkaBatch;
import io.github.clickhouselock.camel.feed.KafkaOptions;
import io.github.clickhouselock.camel.feed.KafkaProgress;
import io.github.clickhouselock.camel.feed.MapRows;
import io.github.clickhouselock.camel.feed.StoredObject;
import io.github.clickhouselock.camel.hold.RouteHooks;
import io.github.clickhouselock.load.Feeds;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadMode;
import io.github.clickhouselock.load.LoadRejectedException;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.LoadResult;
import io.github.clickhouselock.load.Loader;
import java.util.Map;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Endpoint;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.Expression;
import org.apache.camel.InvalidPayloadException;
import org.apache.camel.Message;
import org.apache.camel.support.DefaultAsyncProducer;
import org.jspecify.annotations.Nullable;

/** Loads an exchange's body. That is on the exchange's own thread, unless it is small and {@code synchronous} is false. */
final class LoadProducer extends DefaultAsyncProducer {
    private final ClickHouseLockEndpoint endpoint;
    private final EndpointOptions options;
    private final RouteHooks hooks;
    private final LoadRequest request;
    private final @Nullable Expression loadId;

    private final InFlight inFlight = new InFlight();

    LoadProducer(ClickHouseLockEndpoint endpoint, EndpointOptions options) {
        super(endpoint);
        this.endpoint = endpoint;
        this.options = options;
        hooks = RouteHooks.install(endpoint.getCamelContext());
        options.requireNoRetention();
        requireNoLockOptions();
        loadId = options.simple("loadId", endpoint.getLoadId());
        if (endpoint.isQuery() && (loadId == null || endpoint.getFormat() != null)) {
            throw new IllegalArgumentException(
                    "query=true needs a loadId, by which a second attempt is known, and takes no format");
        }
        request = request(endpoint);
        KafkaOptions.install(endpoint.getCamelContext(), LoadProducer::couldLoadBatches);
    }

    private static boolean couldLoadBatches(Endpoint endpoint) {
        return endpoint instanceof ClickHouseLockEndpoint lock
                && lock.getOperation().strip().equalsIgnoreCase("load")
                && lock.getLoadId() == null;
    }

    private static LoadRequest request(ClickHouseLockEndpoint endpoint) {
        LoadRequest request = LoadRequest.into(endpoint.getName())
                .withMode(OptionValues.choice("loadMode", endpoint.getLoadMode(), LoadMode.class))
                .withMaxBadRows(endpoint.getMaxBadRows())
                .withStrict(endpoint.isStrict())
                .withIgnoreViews(endpoint.isIgnoreViews())
                .withTimeout(OptionValues.duration("timeout", endpoint.getTimeout()))
                .withLease(OptionValues.duration("lease", endpoint.getLease()));
        for (Map.Entry<String, Object> setting : endpoint.getSettings().entrySet()) {
            request = request.withSetting(setting.getKey(), String.valueOf(setting.getValue()));
        }
        for (Map.Entry<String, Object> column : endpoint.getColumn().entrySet()) {
            request = request.withColumn(column.getKey(), String.valueOf(column.getValue()));
        }
        request = endpoint.getLocale() == null ? request : request.withLocale(endpoint.getLocale());
        return endpoint.getFormat() == null ? request : request.withFormat(endpoint.getFormat());
    }

    private void requireNoLockOptions() {
        if (endpoint.getKey() != null
                || options.terms.skipWhenBusy()
                || options.terms.outlivesExchange()
                || options.terms.mode() != LockMode.EXCLUSIVE
                || options.terms.permits() != 1
                || endpoint.getHoldAtMost() != null
                || !OptionValues.duration("holdAtLeast", endpoint.getHoldAtLeast())
                        .isZero()
                || !OptionValues.duration("linger", endpoint.getLinger()).isZero()) {
            throw new IllegalArgumentException(
                    "Of a lock's options, operation=load takes only timeout and lease; remove the others. To say which load this is, use loadId");
        }
    }

    static void requireNoLoadOptions(ClickHouseLockEndpoint endpoint) {
        if (endpoint.getLoadId() != null
                || endpoint.getFormat() != null
                || endpoint.isQuery()
                || endpoint.getLocale() != null
                || !endpoint.getColumn().isEmpty()
                || endpoint.getMaxBadRows() != 0
                || !endpoint.isStrict()
                || endpoint.isIgnoreViews()
                || !endpoint.getSettings().isEmpty()
                || !endpoint.getLoadMode().equals("append")) {
            throw new IllegalArgumentException(
                    "loadMode, loadId, format, query, strict, locale, column, maxBadRows, ignoreViews and settings apply to a load; add operation=load, or remove them");
        }
    }

    @Override
    protected void doStart() throws Exception {
        endpoint.getComponent().loader();
        options.terms.source().checkOnce();

        super.doStart();
    }

    @Override
    public boolean process(Exchange exchange, AsyncCallback callback) {
        Message message = exchange.getMessage();
        message.removeHeader(ClickHouseLockHeaders.LOAD_OUTCOME);
        message.removeHeader(ClickHouseLockHeaders.LOAD_ROWS);
        message.removeHeader(ClickHouseLockHeaders.LOAD_BAD_ROWS);
        try {
            if (begin(exchange, callback)) {
                return false;
            }
        } catch (Exception e) {
            fail(exchange, e);
        }
        callback.done(true);
        return true;
    }

    /** True if the exchange goes on later, on another thread. */
    private boolean begin(Exchange exchange, AsyncCallback callback)
            throws InvalidPayloadException, InterruptedException {
        Message message = exchange.getMessage();
        Loader loader = endpoint.getComponent().loader();
        KafkaBatch batch = KafkaBatch.of(message.getBody()).orElse(null);
        if (batch != null) {
            succeed(exchange, loadBatch(exchange, batch, loader));
            return false;
        }
        if (StoredObject.isFolder(message) || (loadId == null && KafkaBatch.isEmptied(exchange))) {
            succeed(exchange, new LoadResult(true, 0));
            return false;
        }
        LoadRequest named = request.withId(id(exchange));
        if (MapRows.are(message.getBody()) && !endpoint.isQuery()) {
            named = named.withFormat(MapRows.FORMAT);
        }
        Lease held = leaseAround(exchange, loader);
        LoadBody body =
                endpoint.isQuery() ? LoadBody.query(message.getMandatoryBody(String.class)) : ExchangeBody.of(exchange);
        if (endpoint.loadsLeaveTheirThread && held == null) {
            if (Feeds.canShare(named, body) && !exchange.isTransacted() && InFlight.mayLeaveThisThread()) {
                LoadRequest same = named;
                inFlight.add(
                        () -> loader.feeds().submit(same, body),
                        ended -> end(exchange, ended, callback),
                        options.terms.source().threads());
                return true;
            }
            inFlight.awaitLoads();
        }
        succeed(exchange, held == null ? loader.load(named, body) : loader.load(named, body, held));
        return false;
    }

    private @Nullable Lease leaseAround(Exchange exchange, Loader loader) {
        return hooks.leaseAround(exchange, options.terms.source(), loader.lockName(endpoint.getName()))
                .orElse(null);
    }

    private LoadResult loadBatch(Exchange exchange, KafkaBatch batch, Loader loader)
            throws InvalidPayloadException, InterruptedException {
        Runnable loaded;
        try {
            loaded = KafkaProgress.begin(exchange, batch, endpoint.getName());
            if (loadId != null) {
                throw new IllegalArgumentException("A Kafka batch is known by its offsets; remove loadId");
            }
        } catch (IllegalArgumentException refusal) {
            loader.feeds().countFailure(request, refusal);
            throw refusal;
        }
        LoadResult result = loader.feeds().loadBatch(request, batch.records(), leaseAround(exchange, loader));
        loaded.run();
        return result;
    }

    private static void end(Exchange exchange, Feeds.Ended ended, AsyncCallback callback) {
        try {
            succeed(exchange, ended.result());
        } catch (Exception e) {
            fail(exchange, e);
        }
        callback.done(false);
    }

    private static void succeed(Exchange exchange, LoadResult result) {
        Message message = exchange.getMessage();
        message.setHeader(ClickHouseLockHeaders.LOAD_OUTCOME, result.skipped() ? "skipped" : "loaded");
        message.setHeader(ClickHouseLockHeaders.LOAD_ROWS, result.rows());
        message.setHeader(ClickHouseLockHeaders.LOAD_BAD_ROWS, result.badRows());
    }

    private static void fail(Exchange exchange, Exception failure) {
        if (failure instanceof LoadRejectedException) {
            StoredObject.keep(exchange);
        }
        exchange.setException(failure);
    }

    private String id(Exchange exchange) {
        if (loadId != null) {
            return options.evaluate("loadId", loadId, endpoint.getLoadId(), exchange);
        }
        if (exchange.getProperty(ExchangePropertyKey.SPLIT_INDEX) != null) {
            throw new IllegalArgumentException(
                    "The pieces of a split would all have their file's name as their id; set loadId, such as to ${file:name}-${exchangeProperty.CamelSplitIndex}");
        }
        return ExchangeBody.fileName(exchange.getMessage())
                .orElseThrow(() -> new IllegalArgumentException(
                        "This exchange has no file, so its load needs a loadId, by which a second attempt is known"));
    }
}
