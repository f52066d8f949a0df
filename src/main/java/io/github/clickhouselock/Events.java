package io.github.clickhouselock;

import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns the engine's outcomes into leases, exceptions, log lines, history and listener calls. Never runs on the loop. */
final class Events {
    private static final Logger LOG = LoggerFactory.getLogger(LockClient.class);

    private final List<LockListener> listeners;
    private final Executor callbacks;

    private final History history;
    private final String owner;
    private final String shownOwner;

    Events(List<LockListener> listeners, Executor callbacks, History history, String owner) {
        this.history = history;
        this.listeners = List.copyOf(listeners);
        this.callbacks = callbacks;
        this.owner = owner;
        shownOwner = Text.oneLine(owner);
    }

    String owner() {
        return owner;
    }

    History history() {
        return history;
    }

    Executor callbacks() {
        return callbacks;
    }

    Lease leaseOrThrow(LockClient client, LockRequest request, Outcome outcome, long askedAt) {
        if (outcome instanceof Outcome.Acquired acquired) {
            return acquired(
                    new Lease(acquired.hold(), this, request, client, askedAt),
                    Duration.ofNanos(System.nanoTime() - askedAt));
        }
        throw failure(request.name(), outcome, askedAt);
    }

    RuntimeException failure(String name, Outcome outcome, long askedAt) {
        Duration waited = Duration.ofNanos(System.nanoTime() - askedAt);
        if (!(outcome instanceof Outcome.Cancelled)) {
            history.record(
                    name,
                    0,
                    waited,
                    Duration.ZERO,
                    outcome instanceof Outcome.Busy ? LockHistoryEntry.Outcome.BUSY : LockHistoryEntry.Outcome.FAILED);
        }
        if (outcome instanceof Outcome.Busy busy) {
            tell(listener -> listener.busy(name, waited));
            return new LockTimeoutException("Lock " + Text.quote(name) + " is busy after " + Text.of(waited) + ": "
                    + ClaimInfo.describe(busy.ahead()) + ". Raise the request's timeout to wait longer");
        }
        if (outcome instanceof Outcome.Refused refused) {
            tell(listener -> listener.failed(name, waited));
            return new IllegalArgumentException(refused.reason());
        }
        if (outcome instanceof Outcome.Failed failed) {
            tell(listener -> listener.failed(name, waited));
            return new LockStoreException(failed.cause());
        }
        return new CancellationException(
                "The wait for lock " + Text.quote(name) + " was cancelled, because its client is closed");
    }

    private Lease acquired(Lease lease, Duration waited) {
        String name = lease.name();
        if (lease.abandoned()) {
            LOG.warn("Lock {} is now held by {}; its previous holder abandoned it", Text.quote(name), shownOwner);
        } else if (LOG.isDebugEnabled()) {
            LOG.debug("Lock {} is now held by {}, after {}", Text.quote(name), shownOwner, Text.of(waited));
        }
        tell(listener -> listener.acquired(name, waited));
        lease.onLost(loss -> {
            LOG.warn("{} (held by {})", loss.getMessage(), shownOwner);
            tell(listener -> listener.lost(name));
        });
        return lease;
    }

    void released(Lease lease, Duration held) {
        if (LOG.isDebugEnabled()) {
            LOG.debug("Lock {} was held by {} for {}", Text.quote(lease.name()), shownOwner, Text.of(held));
        }
        tell(listener -> listener.released(lease.name(), held));
    }

    void reaped(LockInfo stale) {
        warn("was abandoned by", stale);
        tell(listener -> listener.reaped(stale));
    }

    void forced(LockInfo hold) {
        warn("was force-released from", hold);
    }

    private static void warn(String what, LockInfo info) {
        LOG.warn(
                "Lock {} {} {}, who held it since {}",
                Text.quote(info.name()),
                what,
                Text.oneLine(info.owner()),
                info.since());
    }

    private void tell(Consumer<LockListener> event) {
        listeners.forEach(listener -> guarded(() -> event.accept(listener)));
    }

    static void guarded(Runnable usersCode) {
        try {
            usersCode.run();
        } catch (RuntimeException | Error e) {
            LOG.warn("A lock listener failed", e);
        }
    }
}
