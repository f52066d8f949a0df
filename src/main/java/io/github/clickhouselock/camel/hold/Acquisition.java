package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.camel.waiting.LoggingContext;
import io.github.clickhouselock.camel.waiting.RouteWaits;
import io.github.clickhouselock.camel.waiting.SegmentThreads;
import io.github.clickhouselock.internal.PendingLock;
import io.github.clickhouselock.internal.Text;
import java.util.List;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Takes a lock for an exchange, or re-enters the one it has. The policy and the producer share it. */
final class Acquisition {
    private static final Logger LOG = LoggerFactory.getLogger(Acquisition.class);

    private final LockTerms terms;
    private final HoldRegistry holds;
    private final RouteWaits waits;

    private final AtomicBoolean warnedOfBacklog = new AtomicBoolean();

    Acquisition(LockTerms terms, RouteHooks hooks) {
        this.terms = terms;
        holds = hooks.holds;
        waits = hooks.waits;
    }

    /** What follows an entry. It must call the exchange's callback, and returns whether it did so at once. */
    interface Inside {
        boolean run(ExchangeHold hold, boolean sync);
    }

    /** A transaction is bound to its thread, whatever the option says. */
    boolean staysOnItsThread(Exchange exchange) {
        Boolean chosen = terms.synchronous();
        return exchange.isTransacted() || (chosen != null ? chosen : waits.comesFromBatchConsumer(exchange));
    }

    boolean enter(Exchange exchange, AsyncCallback callback, Inside inside) {
        ExchangeHold hold;
        try {
            List<LockRequest> requests = terms.requests().apply(exchange);
            hold = reenter(exchange, requests);
            if (hold == null) {
                String name = requests.stream().map(LockRequest::name).collect(Collectors.joining(","));
                HoldHeaders.notAcquired(exchange.getMessage(), name);
                Executor segments = terms.source().threads().forNextSegment();
                LockClient client = terms.source().client();
                PendingLock<? extends AutoCloseable> wait = terms.isGroup()
                        ? client.internals().acquireAll(requests)
                        : client.internals().acquire(requests.get(0));
                waits.add(wait, exchange, Lineage.of(exchange).borrowsUnitOfWork());
                if (!staysOnItsThread(exchange)) {
                    goOnLater(exchange, wait, name, segments, callback, inside);
                    return false;
                }
                hold = collect(exchange, wait, name);
            }
        } catch (RuntimeException e) {
            exchange.setException(e);
            hold = null;
        }
        if (hold == null) {
            callback.done(true);
            return true;
        }
        return inside.run(hold, true);
    }

    private void goOnLater(
            Exchange exchange,
            PendingLock<? extends AutoCloseable> wait,
            String name,
            Executor segments,
            AsyncCallback callback,
            Inside inside) {
        LoggingContext logging = LoggingContext.capture();

        SegmentThreads threads = terms.source().threads();
        Runnable goOn = () -> logging.run(() -> {
            ExchangeHold hold = collect(exchange, wait, name);
            if (hold == null) {
                callback.done(false);
                return;
            }
            try {
                segments.execute(() -> logging.run(() -> inside.run(hold, false)));
            } catch (RejectedExecutionException e) {
                holds.end(hold);
                HoldHeaders.notAcquired(exchange.getMessage(), name);
                exchange.setException(e);
                callback.done(false);
            }
        });
        Thread caller = Thread.currentThread();
        wait.whenComplete((lease, failure) -> {
            if (failure instanceof LockTimeoutException) {
                warnOfBacklog(name);
            }
            // Neither the consumer's thread nor one that is stopping a route may be kept.
            if (wait.isCancelled() || Thread.currentThread().equals(caller)) {
                threads.execute(goOn);
            } else {
                goOn.run();
            }
        });
    }

    private void warnOfBacklog(String name) {
        if (terms.synchronous() == null
                && !terms.skipWhenBusy()
                && !warnedOfBacklog.get()
                && holds.isHeld(terms.source(), name)
                && warnedOfBacklog.compareAndSet(false, true)) {
            LOG.warn(
                    "An exchange timed out on lock {} with others of this node ahead of it. Its consumer does not wait"
                            + " for an exchange that waits without a thread, so a backlog spends its timeout in line."
                            + " Set synchronous=true on the lock to make the consumer wait",
                    Text.quote(name));
        }
    }

    private @Nullable ExchangeHold reenter(Exchange exchange, List<LockRequest> requests) {
        for (LockRequest request : requests) {
            ExchangeHold hold =
                    holds.find(exchange, terms.source(), request.name()).orElse(null);
            if (hold != null && hold.locks.isValid()) {
                requireReenterable(exchange, hold);
                List<Lease> asked = requests.stream()
                        .map(each -> hold.locks.named(each.name()).orElseThrow(() -> partlyHeld(request, each)))
                        .toList();
                HoldHeaders.acquired(exchange.getMessage(), hold, asked, terms.isGroup());
                return hold;
            }
            if (hold != null && hold.isOwnedBy(exchange)) {
                if (hold.isIn(ExchangeHold.Scope.SEGMENT)) {
                    throw hold.reason(ExchangeHold.Decision.FAIL);
                }
                holds.remove(hold);
                hold.locks.closeAsync();
            }
        }
        return null;
    }

    private static IllegalStateException partlyHeld(LockRequest held, LockRequest other) {
        return new IllegalStateException(
                "This exchange holds lock " + Text.quote(held.name()) + " and asks for it again" + " together with "
                        + Text.quote(other.name()) + ", which could deadlock; take them all in one step with keys");
    }

    private void requireReenterable(Exchange exchange, ExchangeHold hold) {
        String name = Text.quote(hold.locks.name());
        if (!hold.isOwnedBy(exchange)) {
            throw new IllegalStateException("Lock " + name + " is held by exchange " + hold.exchangeId
                    + ", of which this one is a copy (split, multicast, wireTap, seda or the like). A copy is not"
                    + " the holder, and would wait for a parent that may be waiting for it. Take the lock in the"
                    + " parent or in the copies, not both, or give the copies a key of their own");
        }
        if (!hold.terms.satisfies(terms)) {
            throw new IllegalStateException("This exchange holds lock " + name + " with " + hold.terms.sharing()
                    + ", and would wait for itself if it asked for " + terms.sharing()
                    + "; release it first, or take it that way from the start");
        }
        if (terms.outlivesExchange() && !hold.terms.outlivesExchange()) {
            throw new IllegalStateException("This exchange already holds lock " + name
                    + " until it ends, so releaseOnCompletion=false cannot apply; set it on the first acquire");
        }
    }

    private @Nullable ExchangeHold collect(Exchange exchange, PendingLock<? extends AutoCloseable> wait, String name) {
        try {
            ExchangeHold hold = new ExchangeHold(terms, TakenLeases.of(wait.get()), exchange);
            holds.add(exchange, hold);
            HoldHeaders.acquired(exchange.getMessage(), hold);
            return hold;
        } catch (ExecutionException e) {
            if (!(e.getCause() instanceof LockTimeoutException && terms.skipWhenBusy())) {
                exchange.setException(e.getCause());
            }
        } catch (CancellationException e) {
            exchange.setException(new RejectedExecutionException(
                    "The wait for lock " + Text.quote(name) + " was cancelled, because its route is stopping"));
        } catch (InterruptedException e) {
            wait.cancel(false);
            wait.thenAccept(granted -> TakenLeases.of(granted).closeAsync());
            Thread.currentThread().interrupt();
            exchange.setException(e);
        } finally {
            waits.remove(wait);
        }
        return null;
    }
}
