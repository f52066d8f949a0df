package io.github.clickhouselock.camel.monitoring;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.load.client.LoadWatch;
import io.github.clickhouselock.load.model.TableLoads;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.camel.health.HealthCheck;
import org.apache.camel.health.HealthCheckResultBuilder;

/** Up while ClickHouse answers, the table is right, renewals are on time, and no table's loads are failing. */
final class LockHealthCheck implements HealthCheck {
    private final String id;
    private final Supplier<LockClient> client;
    private final Supplier<Optional<LoadWatch>> loads;
    private final Map<String, Object> details;
    private volatile boolean enabled = true;

    LockHealthCheck(
            String id, Supplier<LockClient> client, Supplier<Optional<LoadWatch>> loads, Map<String, Object> details) {
        this.loads = loads;
        this.id = id;
        this.client = client;
        this.details = details;
    }

    @Override
    public Result call(Map<String, Object> options) {
        HealthCheckResultBuilder result = HealthCheckResultBuilder.on(this)
                .detail(CHECK_KIND, Kind.READINESS)
                .details(details);
        if (!enabled) {
            return result.detail(CHECK_ENABLED, false).unknown().build();
        }
        Optional<LoadWatch> watch = loads.get();
        watch.ifPresent(seen -> seen.tables().forEach(table -> describe(table, result)));
        try {
            LockClient locks = client.get();
            try {
                locks.check();
            } finally {
                // After the check, which may be the first contact that tells the protocol.
                result.detail("protocol", locks.internals().protocolInUse().orElse("unknown"));
            }
            return watch.flatMap(LoadWatch::stall)
                    .map(reason -> result.down().message(reason))
                    .orElseGet(result::up)
                    .build();
        } catch (RuntimeException e) {
            return result.down().message(e.getMessage()).error(e).build();
        }
    }

    private static void describe(TableLoads table, HealthCheckResultBuilder result) {
        String prefix = "load." + table.table() + ".";
        result.detail(prefix + "lastLoad", Objects.toString(table.lastLoad(), "none"))
                .detail(
                        prefix + "lastFailure",
                        table.lastFailure() == null ? "none" : table.lastFailure() + " " + table.failure())
                .detail(prefix + "unfinished", table.unfinished());
    }

    // Restarting the application would not bring ClickHouse back.
    @Override
    public boolean isLiveness() {
        return false;
    }

    @Override
    public String getId() {
        return id;
    }

    @Override
    public String getGroup() {
        return "camel";
    }

    @Override
    public boolean isEnabled() {
        return enabled;
    }

    @Override
    public void setEnabled(boolean enabled) {
        this.enabled = enabled;
    }
}
