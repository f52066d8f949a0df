package io.github.clickhouselock.camel.monitoring;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockListener;
import io.github.clickhouselock.load.client.LoadWatch;
import io.github.clickhouselock.micrometer.LockMeters;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.camel.CamelContext;
import org.apache.camel.Service;
import org.apache.camel.health.HealthCheckRegistry;

/** Shows one component to whichever of health checks, JMX and Micrometer the application has. */
public final class Monitoring {
    private static final String CHECK_ID = "clickhouse-lock";

    private final CamelContext context;
    private final Service managed;
    private final LockHealthCheck health;

    public Monitoring(
            CamelContext context,
            Service managed,
            Supplier<LockClient> client,
            Supplier<Optional<LoadWatch>> loads,
            Map<String, Object> details)
            throws Exception {
        this.context = context;
        this.managed = managed;
        context.addService(managed);
        HealthCheckRegistry checks = HealthCheckRegistry.get(context);
        String id = CHECK_ID;
        for (int n = 2; checks != null && checks.getCheck(id).isPresent(); n++) {
            id = CHECK_ID + "-" + n;
        }
        health = new LockHealthCheck(id, client, loads, details);
        if (checks != null) {
            checks.register(health);
        }
    }

    public void remove() throws Exception {
        HealthCheckRegistry checks = HealthCheckRegistry.get(context);
        if (checks != null) {
            checks.unregister(health);
        }
        context.removeService(managed);
    }

    /** The {@link LockListener} beans, and meters unless one of those provides them. */
    public static List<LockListener> listeners(CamelContext context) {
        List<LockListener> listeners = new ArrayList<>(context.getRegistry().findByType(LockListener.class));
        if (hasMicrometer()) {
            Meters.addTo(listeners, context);
        }
        return listeners;
    }

    private static boolean hasMicrometer() {
        try {
            Class.forName("io.micrometer.core.instrument.MeterRegistry");
            return true;
        } catch (ClassNotFoundException optional) {
            return false;
        }
    }

    /** A class of its own, so that Micrometer is loaded only where it exists. */
    private static final class Meters {
        static void addTo(List<LockListener> listeners, CamelContext context) {
            MeterRegistry registry = context.getRegistry().findSingleByType(MeterRegistry.class);
            if (registry != null && listeners.stream().noneMatch(LockMeters.class::isInstance)) {
                listeners.add(new LockMeters(registry));
            }
        }
    }
}
