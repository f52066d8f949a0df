package io.github.clickhouselock.camel.cluster;

import java.util.Arrays;
import org.apache.camel.CamelContext;
import org.apache.camel.Endpoint;
import org.apache.camel.Route;
import org.apache.camel.Service;
import org.apache.camel.StatefulService;
import org.apache.camel.spi.ShutdownAware;
import org.apache.camel.support.PluginHelper;
import org.apache.camel.support.service.ServiceHelper;

/**
 * The {@code master:} routes of one namespace. They give up the lead without waiting for their exchanges, whereas
 * {@code ClusteredRoutePolicy} waits inside its listener.
 */
final class MasterRoutes {
    private final CamelContext context;
    private final String namespace;
    private volatile boolean allStopped;

    MasterRoutes(CamelContext context, String namespace) {
        this.context = context;
        this.namespace = namespace;
    }

    /** Notes that a stopping context has stopped its last route. */
    void allStopped() {
        allStopped = true;
    }

    /** A stopping context also finishes what these routes handed to others, such as through {@code seda:}. */
    boolean haveDrained() {
        return (allStopped || !context.isStopping()) && areIdle();
    }

    boolean areIdle() {
        return context.getRoutes().stream().filter(this::isInNamespace).noneMatch(this::isBusy);
    }

    // By name, because camel-master need not be on the class path.
    private boolean isInNamespace(Route route) {
        Endpoint from = route.getEndpoint();
        return from.getClass().getPackageName().equals(LeadershipListeners.MASTER_PACKAGE)
                && namespace.equals(
                        PluginHelper.getBeanIntrospection(context).getOrElseProperty(from, "namespace", null, false));
    }

    // A consumer that is still stopping may start another exchange.
    private boolean isBusy(Route route) {
        return (route.getConsumer() instanceof StatefulService consumer && consumer.isStopping())
                || context.getInflightRepository().size(route.getId()) > 0
                || hasPendingExchanges(route);
    }

    // Such as a wire tap's copies, which Camel's own shutdown waits for too.
    private static boolean hasPendingExchanges(Route route) {
        return Arrays.stream(route.getServices().toArray(new Service[0]))
                .flatMap(service -> ServiceHelper.getChildServices(service).stream())
                .anyMatch(child -> child instanceof ShutdownAware aware && aware.getPendingExchangesSize() > 0);
    }
}
