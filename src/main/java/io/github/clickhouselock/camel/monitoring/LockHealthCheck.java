package io.github.clickhouselock.camel.monitoring;

import io.github.clickhouselock.LockClient;
import java.util.Map;
import java.util.function.Supplier;
import org.apache.camel.health.HealthCheck;
import org.apache.camel.health.HealthCheckResultBuilder;

/** Up while ClickHouse answers, the table is right, and renewals are on time. */
final class LockHealthCheck implements HealthCheck {
    private final String id;
    private final Supplier<LockClient> client;
    private final Map<String, Object> details;
    private volatile boolean enabled = true;

    LockHealthCheck(String id, Supplier<LockClient> client, Map<String, Object> details) {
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
        try {
            LockClient locks = client.get();
            try {
                locks.check();
            } finally {
                // After the check, which may be the first contact that tells the protocol.
                result.detail("protocol", locks.internals().protocolInUse().orElse("unknown"));
            }
            return result.up().build();
        } catch (RuntimeException e) {
            return result.down().message(e.getMessage()).error(e).build();
        }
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
