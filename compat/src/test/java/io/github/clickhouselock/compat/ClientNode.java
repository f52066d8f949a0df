package io.github.clickhouselock.compat;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.Protocol;
import java.time.Duration;
import java.util.List;

/** Loaded once beside each version's jar, so it may use only the API of 1.0.0. */
public final class ClientNode implements Node {
    private final Protocol protocol;
    private final LockClient client;

    public ClientNode(String serverUrl, String table, String protocol, String owner) {
        this.protocol = Protocol.valueOf(protocol);
        client = LockClient.builder()
                .serverUrl(serverUrl)
                .table(table)
                .protocol(this.protocol)
                .owner(owner)
                .build();
        client.check();
    }

    @Override
    public Grant acquire(String name, Terms terms) throws InterruptedException {
        Lease lease = client.acquire(request(name, terms));
        return new Grant(lease.id(), lease.token(), lease.abandoned(), lease::renew, lease::close);
    }

    @Override
    public boolean isRefused(String name, Terms terms) throws InterruptedException {
        try {
            client.acquire(request(name, terms).withTimeout(Duration.ZERO)).close();
            return false;
        } catch (LockTimeoutException busy) {
            return true;
        }
    }

    @Override
    public List<String> claims(String name) {
        return client.list(name).stream()
                .map(claim -> claim.state() + " " + claim.owner())
                .toList();
    }

    @Override
    public void renew(String name, String id) {
        client.renew(name, id);
    }

    @Override
    public void release(String name, String id) {
        client.release(name, id);
    }

    @Override
    public void close() {
        client.close();
    }

    private LockRequest request(String name, Terms terms) {
        LockRequest request = LockRequest.of(name).withTimeout(Duration.ofMinutes(1));
        if (protocol == Protocol.CLASSIC) {
            request = request.withSettle(Duration.ofMillis(30)).withRetryDelay(Duration.ofMillis(100));
        }
        return switch (terms) {
            case PLAIN -> request;
            case BRIEF -> request.withLease(Duration.ofSeconds(2));
            case OVERRUNNING -> request.withLease(Duration.ofSeconds(2)).withHoldAtMost(Duration.ofMillis(300));
            case DETACHED -> request.withReleaseOnClose(false);
            case COOLING -> request.withHoldAtLeast(Duration.ofMinutes(4));
            case SHARED -> request.withMode(LockMode.SHARED);
            case TWO_PERMITS -> request.withPermits(2);
        };
    }
}
