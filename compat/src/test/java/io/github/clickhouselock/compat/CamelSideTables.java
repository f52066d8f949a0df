package io.github.clickhouselock.compat;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.apache.camel.CamelContext;
import org.apache.camel.impl.DefaultCamelContext;

/** Loaded once beside each version's jar, so it may use only the API of 1.1.0. */
public final class CamelSideTables implements SideTables {
    // Built only once it knows its class loader, in which it looks for plugins.
    private final CamelContext context = new DefaultCamelContext(false);

    private final ClickHouseIdempotentRepository keys = new ClickHouseIdempotentRepository("clickhouse-lock:inbox");
    private final LockClient client;

    public CamelSideTables(String serverUrl, String table, String protocol, String owner) {
        ClickHouseLockComponent component = new ClickHouseLockComponent();
        component.setServerUrl(serverUrl);
        component.setTable(table);
        component.setProtocol(protocol);
        component.setOwner(owner);
        component.setHistory("1d");
        context.setApplicationContextClassLoader(getClass().getClassLoader());
        context.build();
        context.addComponent(ClickHouseLockComponent.SCHEME, component);
        context.start();
        keys.setCamelContext(context);
        client = component.client();
    }

    @Override
    public Optional<String> swapState(String name, Optional<String> text) throws InterruptedException {
        try (Lease lease = client.acquire(LockRequest.of(name))) {
            Optional<String> found = Optional.ofNullable(lease.readState());
            lease.writeState(text.orElse(null));
            return found;
        }
    }

    @Override
    public boolean start(String key) {
        keys.start();
        return keys.add(key);
    }

    @Override
    public void finish(String key) {
        keys.confirm(key);
    }

    @Override
    public boolean knows(String key) {
        keys.start();
        return keys.contains(key);
    }

    @Override
    public void forget(String key) {
        keys.remove(key);
    }

    @Override
    public void makeHistory(String name) throws InterruptedException {
        LockRequest request = LockRequest.of(name).withSettle(Duration.ofMillis(30));
        Lease lease = client.acquire(request);
        client.tryAcquire(request).ifPresent(Lease::close);
        lease.close();
        client.acquire(request.withKey("detached").withReleaseOnClose(false)).close();
    }

    @Override
    public List<String> history(String name) {
        return client.history(name, Instant.EPOCH).stream()
                .map(entry -> List.of(
                                entry.outcome(),
                                entry.name(),
                                entry.owner(),
                                entry.endedAt(),
                                String.valueOf(entry.token()),
                                entry.waited(),
                                entry.held())
                        .toString())
                .toList();
    }

    @Override
    public void close() {
        keys.stop();
        context.stop();
    }
}
