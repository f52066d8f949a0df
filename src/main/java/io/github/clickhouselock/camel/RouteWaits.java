package io.github.clickhouselock.camel;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.camel.Exchange;
import org.apache.camel.NonManagedService;
import org.apache.camel.Route;
import org.apache.camel.spi.ShutdownPrepared;
import org.apache.camel.support.ExchangeHelper;
import org.apache.camel.support.LifecycleStrategySupport;
import org.apache.camel.support.service.ServiceSupport;

/** The exchanges that wait for a lock. Camel counts them as in flight, so a stopping route cancels its own. */
final class RouteWaits extends LifecycleStrategySupport {
    private final Map<CompletableFuture<?>, List<String>> routesByWait = new ConcurrentHashMap<>();

    void add(CompletableFuture<?> wait, Exchange exchange) {
        routesByWait.put(
                wait,
                Stream.of(exchange.getFromRouteId(), ExchangeHelper.getAtRouteId(exchange))
                        .filter(Objects::nonNull)
                        .toList());
    }

    int size() {
        return routesByWait.size();
    }

    void remove(CompletableFuture<?> wait) {
        routesByWait.remove(wait);
    }

    // Only a route's own services hear of a stop before Camel waits for its exchanges.
    @Override
    public void onRoutesAdd(Collection<Route> routes) {
        routes.forEach(route -> route.addService(new StopSignal(route.getId())));
    }

    private final class StopSignal extends ServiceSupport implements ShutdownPrepared, NonManagedService {
        private final String routeId;

        StopSignal(String routeId) {
            this.routeId = routeId;
        }

        @Override
        public void prepareShutdown(boolean suspendOnly, boolean forced) {
            if (!suspendOnly) {
                Map.copyOf(routesByWait).forEach((wait, routes) -> {
                    if (routes.contains(routeId)) {
                        wait.cancel(false);
                    }
                });
            }
        }
    }
}
