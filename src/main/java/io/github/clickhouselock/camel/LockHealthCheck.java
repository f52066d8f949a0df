package io.github.clickhouselock.camel;

import java.util.Map;
import org.apache.camel.health.HealthCheck;
import org.apache.camel.health.HealthCheckResultBuilder;

/** Up while ClickHouse answers, the table is right, and renewals are on time. */
final class LockHealthCheck implements HealthCheck {
    private final String id;
    private final ClickHouseLockComponent component;
    private volatile boolean enabled = true;

    LockHealthCheck(String id, ClickHouseLockComponent component) {
        this.id = id;
        this.component = component;
    }

    @Override
    public Result call(Map<String, Object> options) {
        HealthCheckResultBuilder result = HealthCheckResultBuilder.on(this)
                .detail(CHECK_KIND, Kind.READINESS)
                .detail("table", component.getTable())
                .detail("protocol", component.getProtocol());
        if (!enabled) {
            return result.detail(CHECK_ENABLED, false).unknown().build();
        }
        try {
            component.client().check();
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
