package io.github.clickhouselock.camel.cluster;

import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.camel.CamelContext;
import org.apache.camel.NonManagedService;
import org.apache.camel.spi.CamelEvent;
import org.apache.camel.spi.ManagementStrategy;
import org.apache.camel.support.EventNotifierSupport;

/**
 * Ends a service's elections when a stopping context has stopped its routes. Camel stops the service itself only after
 * the component, whose client could then no longer release the lock.
 */
final class RunningElections extends EventNotifierSupport implements NonManagedService {
    final PolicyCalls policyCalls = new PolicyCalls();

    private final Set<Election> elections = ConcurrentHashMap.newKeySet();

    RunningElections() {
        setIgnoreExchangeEvents(true);
    }

    synchronized void add(Election election, CamelContext context) {
        ManagementStrategy management = context.getManagementStrategy();
        if (!management.getEventNotifiers().contains(this)) {
            management.addEventNotifier(this);
        }
        if (!context.getLifecycleStrategies().contains(policyCalls)) {
            context.addLifecycleStrategy(policyCalls);
        }
        start();
        elections.add(election);
        election.stopped().thenRun(() -> elections.remove(election));
    }

    @Override
    public boolean isEnabled(CamelEvent event) {
        return event.getType() == CamelEvent.Type.RoutesStopped;
    }

    @Override
    public void notify(CamelEvent event) {
        policyCalls.resume();
        List<Election> ending = List.copyOf(elections);
        ending.forEach(Election::stopAfterRoutes);
        ending.forEach(election -> election.stopped().join());
    }
}
