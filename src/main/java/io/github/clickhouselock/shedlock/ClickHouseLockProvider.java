package io.github.clickhouselock.shedlock;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import net.javacrumbs.shedlock.core.AbstractSimpleLock;
import net.javacrumbs.shedlock.core.ClockProvider;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;

/**
 * ShedLock's locks in ClickHouse. A lock's name is its full name, so a {@code @SchedulerLock} and a route that use one
 * name exclude each other.
 */
public final class ClickHouseLockProvider implements ExtensibleLockProvider {
    private static final Duration SHORTEST_HOLD = Duration.ofMillis(1);
    private static final Duration LONGEST_LEASE = Duration.ofHours(24);

    private final LockClient client;

    /** The caller still owns the client, and closes it. */
    public ClickHouseLockProvider(LockClient client) {
        this.client = requireNonNull(client, "client");
    }

    /** Tries once. A failure of ClickHouse is an exception, and never taken for a busy lock. */
    @Override
    public Optional<SimpleLock> lock(LockConfiguration configuration) {
        // The lease covers the whole hold, so that a dead holder keeps the lock as long as ShedLock promises.
        Duration lease = atMost(configuration).dividedBy(8).multipliedBy(9).plusSeconds(5);
        LockRequest request = LockRequest.of(configuration.getName())
                .withLease(Collections.min(List.of(lease, LONGEST_LEASE)))
                .withHoldAtLeast(atLeast(configuration))
                .withHoldAtMost(atMost(configuration));
        try {
            return client.tryAcquire(request).map(held -> new HeldLock(configuration, held));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new CancellationException("Interrupted while asking for lock " + Text.quote(configuration.getName()));
        }
    }

    private static Duration atLeast(LockConfiguration configuration) {
        return until(configuration.getLockAtLeastUntil(), Duration.ZERO);
    }

    private static Duration atMost(LockConfiguration configuration) {
        return until(configuration.getLockAtMostUntil(), SHORTEST_HOLD);
    }

    private static Duration until(Instant end, Duration least) {
        return Collections.max(List.of(Duration.between(ClockProvider.now(), end), least));
    }

    private final class HeldLock extends AbstractSimpleLock {
        private final Lease lease;

        HeldLock(LockConfiguration configuration, Lease lease) {
            super(configuration);
            this.lease = lease;
        }

        @Override
        protected void doUnlock() {
            try {
                lease.close();
            } catch (LockLostException reported) {
                // ShedLock's callers expect unlock to return. The client has warned of the loss, and told its
                // listeners.
            }
        }

        @Override
        protected Optional<SimpleLock> doExtend(LockConfiguration extended) {
            try {
                lease.setHoldAtLeast(atLeast(extended));
                lease.setHoldAtMost(atMost(extended));
                client.internals().renewFor(lease, atMost(extended));
                return Optional.of(new HeldLock(extended, lease));
            } catch (LockLostException lost) {
                doUnlock();
                return Optional.empty();
            }
        }
    }
}
