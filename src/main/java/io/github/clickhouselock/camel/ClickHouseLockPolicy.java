package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.camel.hold.LockedSegment;
import io.github.clickhouselock.camel.hold.RouteHooks;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import org.apache.camel.CamelContext;
import org.apache.camel.NamedNode;
import org.apache.camel.Processor;
import org.apache.camel.Route;
import org.apache.camel.model.OnExceptionDefinition;
import org.apache.camel.model.ProcessorDefinitionHelper;
import org.apache.camel.model.RouteDefinition;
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
        rerunsAfterLoss.put(route, asksForRerunAfterLoss(ProcessorDefinitionHelper.getRoute(definition)));
    }

    /** Whether the route has an {@code onException} that names the loss and asks for redelivery. */
    private static boolean asksForRerunAfterLoss(@Nullable RouteDefinition route) {
        return route != null
                && route.getOutputs().stream()
                        .anyMatch(output -> output instanceof OnExceptionDefinition clause
                                && clause.getExceptions().contains(LockLostException.class.getName())
                                && asksForRedelivery(clause));
    }

    private static boolean asksForRedelivery(OnExceptionDefinition clause) {
        return clause.getRedeliveryPolicyRef() != null
                || clause.getRetryWhile() != null
                || clause.getRetryWhilePolicy() != null
                || (clause.getRedeliveryPolicyType() != null
                        && clause.getRedeliveryPolicyType().getMaximumRedeliveries() != null);
    }

    @Override
    public Processor wrap(Route route, Processor segment) {
        CamelContext context = route.getCamelContext();
        EndpointOptions options =
                new EndpointOptions(ClickHouseLockEndpoint.resolve(context, uri, "ClickHouseLockPolicy"));
        options.requireNoRetention();
        options.requireNoProducerOptions("A ClickHouseLockPolicy", true);
        return new LockedSegment(
                segment, options.terms, RouteHooks.install(context), rerunsAfterLoss.getOrDefault(route, false));
    }
}
