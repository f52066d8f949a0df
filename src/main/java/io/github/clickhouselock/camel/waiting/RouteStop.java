package io.github.clickhouselock.camel.waiting;

import io.github.clickhouselock.internal.PendingLock;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.apache.camel.NonManagedService;
import org.apache.camel.Route;
import org.apache.camel.ShutdownRunningTask;
import org.apache.camel.spi.ShutdownAware;
import org.apache.camel.support.RoutePolicySupport;
import org.apache.camel.support.service.ServiceSupport;
import org.jspecify.annotations.Nullable;

/** Hears that one route is being stopped or suspended. Only a route's own services do, before Camel waits for its exchanges. */
final class RouteStop extends ServiceSupport implements ShutdownAware, NonManagedService {
    /** Camel asks for the pending exchanges every second while it waits, and says nothing when it aborts a stop. */
    private static final long SILENCE = TimeUnit.SECONDS.toNanos(3);

    private final Route route;
    private final Function<RouteStop, List<PendingLock<?>>> waits;
    private volatile @Nullable Long lastHeard;

    RouteStop(Route route, Function<RouteStop, List<PendingLock<?>>> waits) {
        this.route = route;
        this.waits = waits;
    }

    Route route() {
        return route;
    }

    void listen() {
        route.addService(this);
        route.getRoutePolicyList().add(new Resumption());
    }

    boolean isUnderWay() {
        Long heard = lastHeard;
        return heard != null
                && System.nanoTime() - heard < SILENCE
                && !route.getCamelContext().getShutdownStrategy().isTimeoutOccurred();
    }

    @Override
    public void prepareShutdown(boolean suspendOnly, boolean forced) {
        lastHeard = System.nanoTime();
        waits.apply(this).forEach(forced ? wait -> wait.cancel(false) : PendingLock::giveWayToOtherClients);
    }

    @Override
    public int getPendingExchangesSize() {
        if (isUnderWay()) {
            lastHeard = System.nanoTime();
        }
        return 0;
    }

    @Override
    public boolean deferShutdown(ShutdownRunningTask task) {
        return false;
    }

    @Override
    protected void doStart() {
        lastHeard = null;
    }

    private final class Resumption extends RoutePolicySupport implements NonManagedService {
        @Override
        public void onResume(Route resumed) {
            lastHeard = null;
        }
    }
}
