package io.github.clickhouselock.camel;

import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.camel.CamelContext;
import org.apache.camel.NamedNode;
import org.apache.camel.Processor;
import org.apache.camel.Route;
import org.apache.camel.spi.Policy;
import org.jspecify.annotations.Nullable;

/**
 * Runs a route segment while holding a lock, and releases it on every way out. If the lease is lost, the segment's
 * remaining steps do not start and the exchange fails with {@code LockLostException}.
 *
 * <pre>{@code
 * from("file:inbox")
 *     .policy(new ClickHouseLockPolicy("clickhouse-lock:sales?key=${header.month}"))
 *         .to("direct:reloadPartition")
 *     .end();
 * }</pre>
 */
public class ClickHouseLockPolicy implements Policy {
    private final Map<Route, Boolean> rerunsAfterLoss = Collections.synchronizedMap(new WeakHashMap<>());
    private @Nullable String uri;

    /** For YAML, XML and Spring beans, which then call {@link #setUri}. */
    public ClickHouseLockPolicy() {}

    /** Takes the same URI as the producer. */
    public ClickHouseLockPolicy(String uri) {
        this.uri = uri;
    }

    public @Nullable String getUri() {
        return uri;
    }

    public void setUri(String uri) {
        this.uri = uri;
    }

    @Override
    public void beforeWrap(Route route, NamedNode definition) {
        RouteHooks.install(route.getCamelContext());
        rerunsAfterLoss.put(route, Redelivery.isWantedAfterLoss(definition));
    }

    @Override
    public Processor wrap(Route route, Processor segment) {
        CamelContext context = route.getCamelContext();
        if (uri == null || !(context.getEndpoint(uri) instanceof ClickHouseLockEndpoint endpoint)) {
            throw new IllegalArgumentException(
                    "The uri of a ClickHouseLockPolicy must name a lock, such as clickhouse-lock:sales");
        }
        LockTerms terms = new LockTerms(endpoint);
        terms.requireNoProducerOptions("A ClickHouseLockPolicy", true);
        return new LockedSegment(
                segment, terms, RouteHooks.install(context), rerunsAfterLoss.getOrDefault(route, false));
    }
}
