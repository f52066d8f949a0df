package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.camel.hold.ExchangeHold.Scope;
import io.github.clickhouselock.internal.Text;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.Ordered;
import org.apache.camel.Route;
import org.apache.camel.spi.SynchronizationRouteAware;
import org.apache.camel.support.SynchronizationAdapter;
import org.jspecify.annotations.Nullable;

/** The producer's operations on holds. It keeps no lock state, because {@code toD} stops and evicts producers. */
public final class ProducerOperations {
    private final LockTerms terms;
    private final HoldRegistry holds;
    private final Acquisition acquisition;

    public ProducerOperations(LockTerms terms, RouteHooks hooks) {
        this.terms = terms;
        holds = hooks.holds;
        acquisition = new Acquisition(terms, hooks);
    }

    public boolean acquire(Exchange exchange, AsyncCallback callback) {
        return acquisition.enter(exchange, callback, (hold, sync) -> {
            if (!hold.isIn(Scope.PRODUCER)) {
                exchange.getExchangeExtension().addOnCompletion(new EndWithExchange(hold));
            }
            hold.enter(Scope.PRODUCER);
            Lineage lineage = Lineage.of(exchange);
            if (lineage.borrowsUnitOfWork() && !lineage.isInsideStep()) {
                BorrowedUnitOfWork.endHoldsWith(exchange, holds);
            }
            callback.done(sync);
            return sync;
        });
    }

    public void release(Exchange exchange, List<String> names, @Nullable String lockId) {
        String name = names.get(0);
        if (lockId != null && !isOwn(exchange, name, lockId)) {
            if (holds.withId(lockId).filter(hold -> hold.isIn(Scope.SEGMENT)).isPresent()) {
                throw heldByPolicy(name);
            }
            terms.source().client().release(name, lockId);
        } else {
            // With no hold there is nothing to do, as after onBusy=skip or in a doFinally.
            names.stream()
                    .flatMap(each -> ownHold(exchange, each).stream())
                    .distinct()
                    .toList()
                    .forEach(hold -> releaseOwn(hold, names));
        }
    }

    private void releaseOwn(ExchangeHold hold, List<String> names) {
        if (!hold.isIn(Scope.PRODUCER)) {
            throw heldByPolicy(hold.locks.name());
        }
        if (hold.isReentered() && hold.locks.isValid()) {
            hold.leave(Scope.PRODUCER);
            return;
        }
        if (!hold.locks.leases().stream().allMatch(lease -> names.contains(lease.name()))) {
            throw new IllegalStateException("Locks " + Text.quote(hold.locks.name())
                    + " were taken together, and are released together; give this release the same keys");
        }
        if (hold.terms.outlivesExchange() && hold.locks.isValid()) {
            terms.source().client().release(hold.locks.name(), hold.locks.id());
        }
        hold.close();
        // A lost hold stays known, so that the step's guard reports it.
        if (hold.locks.loss().isEmpty()) {
            holds.remove(hold);
        } else if (!hold.hasRaisedLoss()) {
            throw hold.reason(ExchangeHold.Decision.FAIL);
        }
    }

    public void renew(Exchange exchange, String name, @Nullable String lockId) {
        if (lockId != null && !isOwn(exchange, name, lockId)) {
            terms.source().client().renew(name, lockId);
            return;
        }
        ExchangeHold hold = ownHold(exchange, name)
                .orElseThrow(() -> new IllegalStateException("This exchange does not hold lock " + Text.quote(name)
                        + "; acquire it first, or name another exchange's hold with lockId"));
        withLease(hold, name, lease -> {
            lease.renew();
            return null;
        });
    }

    /** A copy may read its parent's. */
    public @Nullable String readState(Exchange exchange, String name) {
        ExchangeHold hold = holds.find(exchange, terms.source(), name).orElseThrow(() -> notHeld(name));
        return withLease(hold, name, Lease::readState);
    }

    public void writeState(Exchange exchange, String name, @Nullable String text) {
        withLease(ownHold(exchange, name).orElseThrow(() -> notHeld(name)), name, lease -> {
            lease.writeState(text);
            return null;
        });
    }

    // The hold must know the exception that reports its loss, to tell later whether a handler has dealt with it.
    private static @Nullable String withLease(
            ExchangeHold hold, String name, Function<Lease, @Nullable String> action) {
        try {
            return action.apply(hold.locks.named(name).orElseThrow());
        } catch (LockLostException e) {
            throw hold.reason(ExchangeHold.Decision.FAIL);
        }
    }

    private static IllegalStateException notHeld(String name) {
        return new IllegalStateException("This exchange does not hold lock " + Text.quote(name)
                + ", and only its holder can use its state; put this step inside the policy, and give it the same key");
    }

    private boolean isOwn(Exchange exchange, String name, String lockId) {
        return holds.withId(lockId)
                .filter(hold -> hold.isOwnedBy(exchange) && hold.isOn(terms.source(), name))
                .isPresent();
    }

    private Optional<ExchangeHold> ownHold(Exchange exchange, String name) {
        Optional<ExchangeHold> hold = holds.find(exchange, terms.source(), name);
        if (hold.isPresent() && !hold.get().isOwnedBy(exchange)) {
            throw new IllegalStateException("Lock " + Text.quote(name) + " is held by exchange " + hold.get().exchangeId
                    + ", of which this one is a copy, and a copy cannot act for the holder. To hand a lock over,"
                    + " acquire it with releaseOnCompletion=false and name it with lockId");
        }
        return hold;
    }

    private static IllegalStateException heldByPolicy(String name) {
        return new IllegalStateException(
                "Lock " + Text.quote(name) + " is held by a policy, which releases it at its end; remove this release");
    }

    /** Runs last, so that a consumer's commit is still under the lock. */
    private final class EndWithExchange extends SynchronizationAdapter implements SynchronizationRouteAware {
        private final ExchangeHold hold;

        EndWithExchange(ExchangeHold hold) {
            this.hold = hold;
        }

        @Override
        public void onDone(Exchange exchange) {
            hold.locks.noteOutcomeOf(exchange);
            holds.end(hold);
        }

        @Override
        public SynchronizationRouteAware getRouteSynchronization() {
            return this;
        }

        @Override
        public void onBeforeRoute(Route route, Exchange exchange) {}

        // No step's guard runs after a handler has continued from a failure of the last step.
        @Override
        public void onAfterRoute(Route route, Exchange exchange) {
            Lineage lineage = Lineage.of(exchange);
            if (!lineage.isInsideStep() && !hold.terms.outlivesExchange() && hold.locks.isValid()) {
                // The release comes after the consumer's commit, too late to fail the exchange.
                hold.locks.leases().forEach(hold.terms.source().client().internals()::awaitMutations);
            }
            if (hold.locks.loss().isPresent()
                    && exchange.getException() == null
                    && !lineage.isInsideStep()
                    && !lineage.recoveredFrom().contains(hold)
                    && holds.around(exchange, lineage).stream()
                            .anyMatch(tie -> tie.hold().equals(hold))
                    && !ErrorHandling.isOver(exchange)
                    && ErrorHandling.of(exchange, Step.NONE, hold) == ErrorHandling.NONE) {
                ErrorHandling.fail(exchange, hold);
            }
        }

        @Override
        public boolean allowHandover() {
            return false;
        }

        @Override
        public int getOrder() {
            return Ordered.LOWEST;
        }
    }
}
