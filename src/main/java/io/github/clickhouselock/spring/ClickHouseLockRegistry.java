package io.github.clickhouselock.spring;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Defaults;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import org.springframework.integration.support.locks.LockRegistry;

/**
 * Spring Integration's locks in ClickHouse, for its versions 6.5 and 7. They are re-entrant, belong to the thread that
 * took them, and renew themselves. A key's text is the lock's full name.
 *
 * <p>A thread whose lease was lost hears of it at its next call: {@code tryLock} returns false, and {@code lock} and
 * {@code unlock} throw {@link io.github.clickhouselock.LockLostException}. It can then take the lock anew.
 */
public final class ClickHouseLockRegistry implements LockRegistry {
    private final LockClient client;
    private final Duration lease;
    private final Map<ThreadOwnedLock.Holder, ThreadOwnedLock.Held> held = new ConcurrentHashMap<>();

    /** With the default lease of 5 minutes. The caller still owns the client, and closes it. */
    public ClickHouseLockRegistry(LockClient client) {
        this(client, Defaults.duration(Defaults.LEASE));
    }

    /** {@code lease} is how long a dead holder, such as a leader, keeps the others out. */
    public ClickHouseLockRegistry(LockClient client, Duration lease) {
        this.client = requireNonNull(client, "client");
        this.lease = lease;
    }

    @Override
    public Lock obtain(Object key) {
        return new ThreadOwnedLock(client, LockRequest.of(key.toString()).withLease(lease), held);
    }
}
