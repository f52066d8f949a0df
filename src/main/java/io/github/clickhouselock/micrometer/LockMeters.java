package io.github.clickhouselock.micrometer;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockListener;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Records one client's locks. The component adds it by itself when Camel's registry has a {@link MeterRegistry}. The
 * {@code name} tag stops at the first colon, so that keys never make new meters.
 */
public final class LockMeters implements LockListener {
    private final MeterRegistry registry;
    private final Map<List<String>, AtomicLong> gauges = new ConcurrentHashMap<>();

    public LockMeters(MeterRegistry registry) {
        this.registry = registry;
    }

    @Override
    public void acquired(String name, Duration waited) {
        waited(name, "acquired", waited);
    }

    @Override
    public void busy(String name, Duration waited) {
        waited(name, "busy", waited);
    }

    @Override
    public void failed(String name, Duration waited) {
        waited(name, "failed", waited);
    }

    private void waited(String name, String outcome, Duration waited) {
        registry.timer("clickhouse.lock.wait", "name", withoutKey(name), "outcome", outcome)
                .record(waited);
    }

    @Override
    public void released(String name, Duration held) {
        registry.timer("clickhouse.lock.hold", "name", withoutKey(name)).record(held);
    }

    @Override
    public void lost(String name) {
        registry.counter("clickhouse.lock.lost", "name", withoutKey(name)).increment();
    }

    @Override
    public void reaped(LockInfo stale) {
        registry.counter("clickhouse.lock.reaped", "name", withoutKey(stale.name()))
                .increment();
    }

    @Override
    public void loadEnded(String table, String outcome, long rows, Duration took) {
        registry.timer("clickhouse.lock.load", "table", table, "outcome", outcome)
                .record(took);
        registry.counter("clickhouse.lock.load.rows", "table", table).increment((double) rows);
        // Both exist from the first attempt, so that an alert can compare them.
        AtomicLong lastLoad = gauge("clickhouse.lock.load.last.success", table);
        AtomicLong lastFailure = gauge("clickhouse.lock.load.last.failure", table);
        (outcome.equals("loaded") || outcome.equals("skipped") ? lastLoad : lastFailure)
                .set(Instant.now().getEpochSecond());
    }

    /**
     * Not API.
     *
     * @hidden
     */
    @Override
    public void loadsUnfinished(String table, int count) {
        gauge("clickhouse.lock.load.unfinished", table).set(count);
    }

    private AtomicLong gauge(String name, String table) {
        return gauges.computeIfAbsent(List.of(name, table), first -> {
            AtomicLong value = new AtomicLong();
            Gauge.builder(name, value, AtomicLong::get).tag("table", table).register(registry);
            return value;
        });
    }

    private static String withoutKey(String name) {
        int colon = name.indexOf(':');
        return colon < 0 ? name : name.substring(0, colon);
    }
}
