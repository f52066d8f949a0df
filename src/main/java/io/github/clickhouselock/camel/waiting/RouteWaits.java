package io.github.clickhouselock.camel.waiting;

import io.github.clickhouselock.internal.PendingLock;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.apache.camel.BatchConsumer;
import org.apache.camel.DelegateEndpoint;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.Route;
import org.apache.camel.spi.UnitOfWork;
import org.apache.camel.support.ExchangeHelper;
import org.apache.camel.support.LifecycleStrategySupport;

/** The exchanges that wait for a lock, by route. Camel counts them as in flight, so a stop must not leave them waiting. */
public final class RouteWaits extends LifecycleStrategySupport {
    private final Map<String, RouteStop> routes = new ConcurrentHashMap<>();
    private final Map<PendingLock<?>, List<RouteStop>> waits = new ConcurrentHashMap<>();

    /** Keeps track of the wait until {@link #remove}. */
    public void add(PendingLock<?> wait, Exchange exchange, boolean sharesUnitOfWork) {
        List<RouteStop> involved = Stream.concat(
                        Stream.of(exchange.getFromRouteId(), ExchangeHelper.getAtRouteId(exchange)),
                        sharesUnitOfWork ? Stream.empty() : routesEntered(exchange))
                .filter(Objects::nonNull)
                .map(routes::get)
                .filter(Objects::nonNull)
                .toList();
        waits.put(wait, involved);
        if (exchange.getContext().isStopping() || involved.stream().anyMatch(RouteStop::isUnderWay)) {
            wait.giveWayToOtherClients();
        }
    }

    // Camel shows only the top of the stack of routes, so it is taken apart and put together again.
    private static Stream<String> routesEntered(Exchange exchange) {
        UnitOfWork unit = exchange.getUnitOfWork();
        if (unit == null || unit.routeStackLevel() < 2) {
            return Stream.empty();
        }
        Deque<Route> entered = new ArrayDeque<>();
        for (Route route = unit.popRoute(); route != null; route = unit.popRoute()) {
            entered.push(route);
        }
        entered.forEach(unit::pushRoute);
        return entered.stream().map(Route::getId);
    }

    public void remove(PendingLock<?> wait) {
        waits.remove(wait);
    }

    public int size() {
        return waits.size();
    }

    /** Whether its consumer hands over a batch and would not wait for an exchange that left its thread. */
    public boolean comesFromBatchConsumer(Exchange exchange) {
        // The batch properties alone do not tell: a copy keeps them when it passes through seda.
        RouteStop from = exchange.getFromRouteId() == null ? null : routes.get(exchange.getFromRouteId());
        return from != null
                && (from.route().getConsumer() instanceof BatchConsumer
                        || (from.route().getEndpoint() instanceof DelegateEndpoint
                                && exchange.getProperty(ExchangePropertyKey.BATCH_SIZE) != null));
    }

    @Override
    public void onRoutesAdd(Collection<Route> added) {
        for (Route route : added) {
            RouteStop stop = new RouteStop(route, this::waitsOf);
            routes.put(route.getId(), stop);
            stop.listen();
        }
    }

    @Override
    public void onRoutesRemove(Collection<Route> removed) {
        removed.forEach(route -> routes.computeIfPresent(
                route.getId(), (id, stop) -> stop.route().equals(route) ? null : stop));
    }

    private List<PendingLock<?>> waitsOf(RouteStop route) {
        return waits.entrySet().stream()
                .filter(wait -> wait.getValue().contains(route))
                .<PendingLock<?>>map(Map.Entry::getKey)
                .toList();
    }
}
