package io.github.clickhouselock.camel;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.camel.hold.RouteHooks;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadMode;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.LoadResult;
import io.github.clickhouselock.load.Loader;
import java.util.Map;
import java.util.Optional;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.Expression;
import org.apache.camel.InvalidPayloadException;
import org.apache.camel.Message;
import org.apache.camel.support.DefaultProducer;
import org.jspecify.annotations.Nullable;

/** Loads an exchange's body, on the exchange's own thread. */
final class LoadProducer extends DefaultProducer {
    private final ClickHouseLockEndpoint endpoint;
    private final EndpointOptions options;
    private final RouteHooks hooks;
    private final LoadRequest request;
    private final @Nullable Expression loadId;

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
    public void process(Exchange exchange) throws InvalidPayloadException, InterruptedException {
        Message message = exchange.getMessage();
        message.removeHeader(ClickHouseLockHeaders.LOAD_OUTCOME);
        message.removeHeader(ClickHouseLockHeaders.LOAD_ROWS);
        message.removeHeader(ClickHouseLockHeaders.LOAD_BAD_ROWS);
        Loader loader = endpoint.getComponent().loader();
        LoadRequest named = request.withId(id(exchange));
        Optional<Lease> held = hooks.leaseAround(exchange, options.terms.source(), loader.lockName(endpoint.getName()));
        LoadBody body =
                endpoint.isQuery() ? LoadBody.query(message.getMandatoryBody(String.class)) : ExchangeBody.of(exchange);
        LoadResult result = held.isPresent() ? loader.load(named, body, held.get()) : loader.load(named, body);
        message.setHeader(ClickHouseLockHeaders.LOAD_OUTCOME, result.skipped() ? "skipped" : "loaded");
        message.setHeader(ClickHouseLockHeaders.LOAD_ROWS, result.rows());
        message.setHeader(ClickHouseLockHeaders.LOAD_BAD_ROWS, result.badRows());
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
