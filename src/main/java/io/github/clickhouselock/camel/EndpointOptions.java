package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.camel.hold.LockTerms;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.Locale;
import java.util.function.BiFunction;
import java.util.regex.Pattern;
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
        CLEANUP
    }

    enum OnBusy {
        FAIL,
        SKIP
    }

    final Operation operation;
    final LockTerms terms;

    private final ClickHouseLockEndpoint endpoint;
    private final LockRequest request;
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
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(namingOptions(String.valueOf(e.getMessage())), e);
        }
        key = simple("key", endpoint.getKey());
        lockId = simple("lockId", endpoint.getLockId());
        if (lockId != null && operation != Operation.RELEASE && operation != Operation.RENEW) {
            throw new IllegalArgumentException("lockId applies to operation=release and operation=renew; remove it");
        }
        terms = new LockTerms(
                component.source,
                this::requestFor,
                mode,
                endpoint.getPermits(),
                onBusy == OnBusy.SKIP,
                !endpoint.isReleaseOnCompletion(),
                endpoint.getSynchronous());
    }

    /** The request's errors name its Java methods. */
    private static String namingOptions(String message) {
        String renamed = message.replace("withMode(SHARED)", "mode=shared")
                .replace("withReleaseOnClose(false)", "releaseOnCompletion=false");
        return Pattern.compile("\\bwith([A-Z])")
                .matcher(renamed)
                .replaceAll(method -> method.group(1).toLowerCase(Locale.ROOT));
    }

    private static LockRequest parseRequest(ClickHouseLockEndpoint endpoint) {
        LockRequest request = LockRequest.of(endpoint.getName()).withReleaseOnClose(endpoint.isReleaseOnCompletion());
        request = with(request, LockRequest::withTimeout, "timeout", endpoint.getTimeout());
        request = with(request, LockRequest::withLease, "lease", endpoint.getLease());
        request = with(request, LockRequest::withSettle, "settle", endpoint.getSettle());
        request = with(request, LockRequest::withRetryDelay, "retryDelay", endpoint.getRetryDelay());
        request = with(request, LockRequest::withHoldAtLeast, "holdAtLeast", endpoint.getHoldAtLeast());
        return with(request, LockRequest::withHoldAtMost, "holdAtMost", endpoint.getHoldAtMost());
    }

    private static LockRequest with(
            LockRequest request,
            BiFunction<LockRequest, Duration, LockRequest> setter,
            String option,
            @Nullable String value) {
        return value == null ? request : setter.apply(request, OptionValues.duration(option, value));
    }

    private @Nullable Expression simple(String option, @Nullable String text) {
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

    LockRequest requestFor(Exchange exchange) {
        return key == null ? request : request.withKey(evaluate("key", key, endpoint.getKey(), exchange));
    }

    @Nullable
    String lockIdFor(Exchange exchange) {
        return lockId == null ? null : evaluate("lockId", lockId, endpoint.getLockId(), exchange);
    }

    private String evaluate(String option, Expression expression, @Nullable String source, Exchange exchange) {
        String value = expression.evaluate(exchange, String.class);
        if (value == null || value.isEmpty()) {
            throw new IllegalArgumentException(option + "=" + source + " of lock " + Text.quote(request.name())
                    + " is null or empty for this exchange; set what it refers to before this step");
        }
        return value;
    }

    void requireNoProducerOptions(String user, boolean keyAllowed) {
        if (operation != Operation.ACQUIRE || terms.outlivesExchange() || (key != null && !keyAllowed)) {
            throw new IllegalArgumentException(user + " takes no operation" + (keyAllowed ? "" : ", key")
                    + " or releaseOnCompletion option; remove it, or use the producer");
        }
    }
}
