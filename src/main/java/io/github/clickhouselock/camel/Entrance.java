package io.github.clickhouselock.camel;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.store.Text;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.jspecify.annotations.Nullable;

/** Takes a lock for an exchange, or re-enters the one it has. The policy and the producer share it. */
final class Entrance {
    private final LockTerms terms;
    private final RouteHolds holds;
    private final RouteWaits waits;

    Entrance(LockTerms terms, RouteHooks hooks) {
        this.terms = terms;
        holds = hooks.holds;
        waits = hooks.waits;
    }

    /** What follows an entry. It must call the exchange's callback, and returns whether it did so at once. */
    interface Inside {
        boolean run(RouteHold hold, boolean sync);
    }

    boolean enter(Exchange exchange, AsyncCallback callback, Inside inside) {
        RouteHold hold;
        try {
            LockRequest request = terms.requestFor(exchange);
            hold = reenter(exchange, request.name());
            if (hold == null) {
                // Nobody cancels a wait that begins now, yet a draining route should get a lock that is free.
                boolean stopping = exchange.getContext().isStopping();
                ClickHouseLockHeaders.notAcquired(exchange.getMessage(), request.name());
                CompletableFuture<Lease> wait =
                        terms.component.client().acquireAsync(stopping ? request.withTimeout(Duration.ZERO) : request);
                waits.add(wait, exchange);
                if (!exchange.isTransacted()) {
                    wait.whenComplete((lease, failure) ->
                            proceed(exchange, collect(exchange, wait, request.name()), callback, inside, false));
                    return false;
                }
                // The transaction is bound to this thread, so the segment must run on it.
                hold = collect(exchange, wait, request.name());
            }
        } catch (RuntimeException e) {
            exchange.setException(e);
            hold = null;
        }
        return proceed(exchange, hold, callback, inside, true);
    }

    private static boolean proceed(
            Exchange exchange, @Nullable RouteHold hold, AsyncCallback callback, Inside inside, boolean sync) {
        if (hold == null) {
            callback.done(sync);
            return sync;
        }
        ClickHouseLockHeaders.acquired(exchange.getMessage(), hold.lease);
        return inside.run(hold, sync);
    }

    private @Nullable RouteHold reenter(Exchange exchange, String name) {
        RouteHold hold = holds.find(exchange, terms.component, name).orElse(null);
        if (hold == null) {
            return null;
        }
        boolean valid = hold.lease.isValid();
        if (!hold.isOwnedBy(exchange)) {
            if (valid) {
                throw new IllegalStateException("Lock " + Text.quote(name) + " is held by exchange " + hold.exchangeId
                        + ", of which this one is a copy (split, multicast, wireTap, seda or the like). A copy is not"
                        + " the holder, and would wait for a parent that may be waiting for it. Take the lock in the"
                        + " parent or in the copies, not both, or give the copies a key of their own");
            }
            return null;
        }
        if (valid) {
            if (terms.permits != hold.permits
                    && (hold.permits != Sharing.EXCLUSIVE || terms.permits != Sharing.SHARED)) {
                throw new IllegalStateException("This exchange holds lock " + Text.quote(name) + " with "
                        + Sharing.describe(hold.permits) + ", and would wait for itself if it asked for "
                        + (terms.permits == Sharing.EXCLUSIVE ? "mode=exclusive" : Sharing.describe(terms.permits))
                        + "; release it first, or take it that way from the start");
            }
            if (terms.outlivesExchange() && !hold.outlivesExchange) {
                throw new IllegalStateException("This exchange already holds lock " + Text.quote(name)
                        + " until it ends, so releaseOnCompletion=false cannot apply; set it on the first acquire");
            }
            return hold;
        }
        if (hold.policies.get() > 0) {
            throw hold.lease.loss().orElseThrow();
        }
        holds.remove(hold);
        hold.lease.closeAsync();
        return null;
    }

    private @Nullable RouteHold collect(Exchange exchange, CompletableFuture<Lease> wait, String name) {
        try {
            RouteHold hold = new RouteHold(terms, wait.get(), exchange);
            holds.add(exchange, hold);
            return hold;
        } catch (ExecutionException e) {
            if (!(e.getCause() instanceof LockTimeoutException) || terms.onBusy == LockTerms.OnBusy.FAIL) {
                exchange.setException(e.getCause());
            }
        } catch (CancellationException e) {
            exchange.setException(new RejectedExecutionException(
                    "The wait for lock " + Text.quote(name) + " was cancelled, because its route is stopping"));
        } catch (InterruptedException e) {
            wait.cancel(false);
            wait.thenAccept(Lease::closeAsync);
            Thread.currentThread().interrupt();
            exchange.setException(e);
        } finally {
            waits.remove(wait);
        }
        return null;
    }
}
