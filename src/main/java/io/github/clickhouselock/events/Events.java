package io.github.clickhouselock.events;

import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.history.History;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Turns what happens to locks into log lines, history and listener calls. Never runs on the loop. */
public final class Events {
    /** The name under which users know these lines. */
    public static final String LOGGER = "io.github.clickhouselock.LockClient";

    private static final Logger LOG = LoggerFactory.getLogger(LOGGER);

    /** A user's listener, in the wiring's terms. */
    public interface Listener {
        void acquired(String name, Duration waited);

        void busy(String name, Duration waited);

        void failed(String name, Duration waited);

        void released(String name, Duration held);

        void lost(String name);

        void reaped(ClaimInfo stale);

        void loadEnded(String table, String outcome, long rows, Duration took);

        void loadsUnfinished(String table, int count);
    }

    private final List<Listener> listeners;
    private final Executor callbacks;
    private final History history;
    private final String owner;

    public Events(List<Listener> listeners, Executor callbacks, History history, String owner) {
        this.history = history;
        this.listeners = List.copyOf(listeners);
        this.callbacks = callbacks;
        this.owner = Text.oneLine(owner);
    }

    public void acquired(Hold hold, Duration waited) {
        String name = hold.info().name();
        if (hold.abandoned()) {
            LOG.warn("Lock {} is now held by {}; its previous holder abandoned it", Text.quote(name), owner);
        } else if (LOG.isDebugEnabled()) {
            LOG.debug("Lock {} is now held by {}, after {}", Text.quote(name), owner, Text.of(waited));
        }
        tell(listener -> listener.acquired(name, waited));
        hold.loss()
                .thenAcceptAsync(
                        reason -> {
                            LOG.warn("Lock {} was lost: {} (held by {})", Text.quote(name), reason, owner);
                            tell(listener -> listener.lost(name));
                        },
                        callbacks);
    }

    public void busy(String name, Duration waited) {
        history.record(name, 0, waited, Duration.ZERO, History.Outcome.BUSY, false);
        tell(listener -> listener.busy(name, waited));
    }

    public void failed(String name, Duration waited) {
        history.record(name, 0, waited, Duration.ZERO, History.Outcome.FAILED, false);
        tell(listener -> listener.failed(name, waited));
    }

    public void released(String name, Duration held) {
        if (LOG.isDebugEnabled()) {
            LOG.debug("Lock {} was held by {} for {}", Text.quote(name), owner, Text.of(held));
        }
        tell(listener -> listener.released(name, held));
    }

    public void reaped(ClaimInfo stale) {
        warn("was abandoned by", stale);
        tell(listener -> listener.reaped(stale));
    }

    public void loadEnded(String table, String outcome, long rows, Duration took) {
        tell(listener -> listener.loadEnded(table, outcome, rows, took));
    }

    public void loadsUnfinished(String table, int count) {
        tell(listener -> listener.loadsUnfinished(table, count));
    }

    public void forced(ClaimInfo hold) {
        warn("was force-released from", hold);
    }

    private static void warn(String what, ClaimInfo info) {
        LOG.warn(
                "Lock {} {} {}, who held it since {}",
                Text.quote(info.name()),
                what,
                Text.oneLine(info.owner()),
                Instant.EPOCH.plus(info.since(), ChronoUnit.MICROS));
    }

    private void tell(Consumer<Listener> event) {
        listeners.forEach(listener -> guarded(() -> event.accept(listener)));
    }

    public static void guarded(Runnable usersCode) {
        try {
            usersCode.run();
        } catch (RuntimeException | Error e) {
            LOG.warn("A lock listener failed", e);
        }
    }
}
