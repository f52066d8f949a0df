package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.camel.hold.LockTerms;
import io.github.clickhouselock.internal.OptionException;
import io.github.clickhouselock.internal.Term;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.Expression;
import org.jspecify.annotations.Nullable;

/** An endpoint's options, parsed and checked once, when its route starts. */
final class EndpointOptions {
    enum Operation {
        ACQUIRE,
        RELEASE,
        RENEW,
        STATUS,
        LIST,
        FORCE_RELEASE,
        CLEANUP,
        READ_STATE,
        WRITE_STATE,
        LOAD
    }

    enum OnBusy {
        FAIL,
        SKIP
    }

    final Operation operation;
    final LockTerms terms;

    private final ClickHouseLockEndpoint endpoint;
    final LockRequest request;
    private final @Nullable Expression keys;
    private final @Nullable Expression key;
    private final @Nullable Expression lockId;

    EndpointOptions(ClickHouseLockEndpoint endpoint) {
        this.endpoint = endpoint;
        ClickHouseLockComponent component = endpoint.getComponent();
        operation = OptionValues.choice("operation", endpoint.getOperation(), Operation.class);
        OnBusy onBusy = OptionValues.choice("onBusy", endpoint.getOnBusy(), OnBusy.class);
        LockMode mode = OptionValues.choice("mode", endpoint.getMode(), LockMode.class);

        try {
            request = parseRequest(endpoint).withMode(mode).withPermits(endpoint.getPermits());
            request.validate(component.protocol());
        } catch (OptionException e) {
            throw new IllegalArgumentException(e.message(Term::inUri), e);
        }
        key = simple("key", endpoint.getKey());
        lockId = simple("lockId", endpoint.getLockId());
        if (lockId != null && operation != Operation.RELEASE && operation != Operation.RENEW) {
            throw new IllegalArgumentException("lockId applies to operation=release and operation=renew; remove it");
        }
        keys = simple("keys", endpoint.getKeys());
        if (keys != null) {
            requireKeysFit();
        }
        if (operation != Operation.LOAD) {
            LoadProducer.requireNoLoadOptions(endpoint);
        }
        if (usesState()) {
            component.client().internals().requireTokens("operation=" + endpoint.getOperation());
        }
        terms = new LockTerms(
                component.source,
                this::requestsFor,
                keys != null,
                mode,
                endpoint.getPermits(),
                onBusy == OnBusy.SKIP,
                !endpoint.isReleaseOnCompletion(),
                endpoint.getSynchronous());
    }

    boolean usesState() {
        return operation == Operation.READ_STATE || operation == Operation.WRITE_STATE;
    }

    private void requireKeysFit() {
        if (key != null) {
            throw new IllegalArgumentException("key names one lock, and keys several; use one of the two");
        }
        if (lockId != null || !endpoint.isReleaseOnCompletion()) {
            throw new IllegalArgumentException(
                    "Locks taken with keys end with their exchange; remove lockId and releaseOnCompletion, or use key");
        }
        if (!Set.of(Operation.ACQUIRE, Operation.RELEASE, Operation.RENEW).contains(operation)) {
            throw new IllegalArgumentException(
                    "keys applies to acquire, release and renew; use key for this operation");
        }
    }

    private static LockRequest parseRequest(ClickHouseLockEndpoint endpoint) {
        LockRequest request = LockRequest.of(endpoint.getName()).withReleaseOnClose(endpoint.isReleaseOnCompletion());
        request = with(request, LockRequest::withTimeout, "timeout", endpoint.getTimeout());
        request = with(request, LockRequest::withLease, "lease", endpoint.getLease());
        request = with(request, LockRequest::withSettle, "settle", endpoint.getSettle());
        request = with(request, LockRequest::withRetryDelay, "retryDelay", endpoint.getRetryDelay());
        request = with(request, LockRequest::withHoldAtLeast, "holdAtLeast", endpoint.getHoldAtLeast());
        request = with(request, LockRequest::withLinger, "linger", endpoint.getLinger());
        return with(request, LockRequest::withHoldAtMost, "holdAtMost", endpoint.getHoldAtMost());
    }

    private static LockRequest with(
            LockRequest request,
            BiFunction<LockRequest, Duration, LockRequest> setter,
            String option,
            @Nullable String value) {
        return value == null ? request : setter.apply(request, OptionValues.duration(option, value));
    }

    @Nullable
    Expression simple(String option, @Nullable String text) {
        if (text == null) {
            return null;
        }
        if (text.isEmpty()) {
            throw new IllegalArgumentException(option + " is empty; give it a Simple expression, or remove it");
        }
        CamelContext context = endpoint.getCamelContext();
        Expression expression = context.resolveLanguage("simple").createExpression(text);
        expression.init(context);
        return expression;
    }

    List<LockRequest> requestsFor(Exchange exchange) {
        if (keys == null) {
            return List.of(key == null ? request : request.withKey(evaluate("key", key, endpoint.getKey(), exchange)));
        }
        Object value = keys.evaluate(exchange, Object.class);
        SortedSet<String> distinct = new TreeSet<>();
        for (Object each : listed(value, exchange)) {
            String text = exchange.getContext().getTypeConverter().convertTo(String.class, exchange, each);
            if (text == null || text.isEmpty()) {
                throw unusableKeys("has a null or empty key");
            }
            distinct.add(text);
        }
        if (distinct.isEmpty()) {
            throw unusableKeys("is null or empty");
        }
        return distinct.stream().map(request::withKey).toList();
    }

    private static Iterable<?> listed(@Nullable Object value, Exchange exchange) {
        if (value == null) {
            return List.of();
        }
        if (value instanceof Collection<?> collection) {
            return collection;
        }
        if (value.getClass().isArray() && !(value instanceof byte[])) {
            return org.apache.camel.support.ObjectHelper.createIterable(value);
        }
        String text = exchange.getContext().getTypeConverter().convertTo(String.class, exchange, value);
        return Stream.of(String.valueOf(text).split(",", -1))
                .map(String::strip)
                .filter(each -> !each.isEmpty())
                .toList();
    }

    private IllegalArgumentException unusableKeys(String problem) {
        return new IllegalArgumentException("keys=" + endpoint.getKeys() + " of lock " + Text.quote(request.name())
                + " " + problem + " for this exchange; set what it refers to before this step");
    }

    @Nullable
    String lockIdFor(Exchange exchange) {
        return lockId == null ? null : evaluate("lockId", lockId, endpoint.getLockId(), exchange);
    }

    String evaluate(String option, Expression expression, @Nullable String source, Exchange exchange) {
        String value = expression.evaluate(exchange, String.class);
        if (value == null || value.isEmpty()) {
            throw new IllegalArgumentException(option + "=" + source + " of lock " + Text.quote(request.name())
                    + " is null or empty for this exchange; set what it refers to before this step");
        }
        return value;
    }

    void requireNoRetention() {
        if (endpoint.getRetention() != null) {
            throw new IllegalArgumentException("retention applies to a ClickHouseIdempotentRepository; remove it");
        }
    }

    void requireNoProducerOptions(String user, boolean keyAllowed) {
        if (operation != Operation.ACQUIRE
                || terms.outlivesExchange()
                || ((key != null || keys != null) && !keyAllowed)) {
            throw new IllegalArgumentException(user + " takes no operation" + (keyAllowed ? "" : ", key")
                    + " or releaseOnCompletion option; remove it, or use the producer");
        }
    }
}
