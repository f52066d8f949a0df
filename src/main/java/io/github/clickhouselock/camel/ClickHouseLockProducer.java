package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.store.Text;
import java.util.Optional;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.Ordered;
import org.apache.camel.support.DefaultAsyncProducer;
import org.apache.camel.support.SynchronizationAdapter;

/** One method per operation. It keeps no lock state, because {@code toD} stops and evicts producers. */
final class ClickHouseLockProducer extends DefaultAsyncProducer {
    private final LockTerms terms;
    private final RouteHolds holds;
    private final Entrance entrance;

    ClickHouseLockProducer(ClickHouseLockEndpoint endpoint, LockTerms terms) {
        super(endpoint);
        this.terms = terms;
        RouteHooks hooks = RouteHooks.install(endpoint.getCamelContext());
        holds = hooks.holds;
        entrance = new Entrance(terms, hooks);
    }

    @Override
    protected void doStart() throws Exception {
        terms.component.checkOnce();
        super.doStart();
    }

    @Override
    public boolean process(Exchange exchange, AsyncCallback callback) {
        if (terms.operation == LockTerms.Operation.ACQUIRE) {
            return acquire(exchange, callback);
        }
        try {
            String name = terms.requestFor(exchange).name();
            LockClient client = terms.component.client();
            switch (terms.operation) {
                case RELEASE -> release(exchange, client, name);
                case RENEW -> renew(exchange, client, name);
                case STATUS -> exchange.getMessage().setBody(client.status(name));
                case LIST -> exchange.getMessage().setBody(client.list(name));
                case CLEANUP -> exchange.getMessage().setBody(client.cleanup(name));
                case FORCE_RELEASE -> client.forceRelease(name);
                case ACQUIRE -> throw new AssertionError();
            }
        } catch (RuntimeException e) {
            exchange.setException(e);
        }
        callback.done(true);
        return true;
    }

    private boolean acquire(Exchange exchange, AsyncCallback callback) {
        return entrance.enter(exchange, callback, (hold, sync) -> {
            if (hold.producers.getAndIncrement() == 0) {
                exchange.getExchangeExtension().addOnCompletion(new EndWithExchange(hold));
            }
            callback.done(sync);
            return sync;
        });
    }

    private void release(Exchange exchange, LockClient client, String name) {
        Optional<String> othersId = othersId(exchange, name);
        if (othersId.isPresent()) {
            if (holds.withId(othersId.get())
                    .filter(hold -> hold.policies.get() > 0)
                    .isPresent()) {
                throw heldByPolicy(name);
            }
            client.release(name, othersId.get());
            return;
        }
        // With no hold there is nothing to do, as after onBusy=skip or in a doFinally.
        ownHold(exchange, name).ifPresent(hold -> releaseOwn(exchange, client, hold));
    }

    private void releaseOwn(Exchange exchange, LockClient client, RouteHold hold) {
        if (hold.producers.get() == 0) {
            throw heldByPolicy(hold.lease.name());
        }
        if (hold.lease.isValid()) {
            if (hold.producers.get() > 1 || hold.policies.get() > 0) {
                hold.producers.decrementAndGet();
                return;
            }
            if (hold.outlivesExchange) {
                client.release(hold.lease.name(), hold.lease.id());
            }
        }
        hold.close();
        if (hold.lease.loss().isEmpty()) {
            holds.remove(hold);
        } else {
            // It stays known, so that a redelivered release cannot succeed by finding nothing.
            hold.reportLoss(exchange);
        }
    }

    private void renew(Exchange exchange, LockClient client, String name) {
        Optional<String> othersId = othersId(exchange, name);
        if (othersId.isPresent()) {
            client.renew(name, othersId.get());
            return;
        }
        ownHold(exchange, name)
                .orElseThrow(() -> new IllegalStateException("This exchange does not hold lock " + Text.quote(name)
                        + "; acquire it first, or name another exchange's hold with lockId"))
                .lease
                .renew();
    }

    private Optional<String> othersId(Exchange exchange, String name) {
        return terms.lockIdFor(exchange)
                .filter(id -> holds.withId(id)
                        .filter(hold -> hold.isOwnedBy(exchange) && hold.isOn(terms.component, name))
                        .isEmpty());
    }

    private Optional<RouteHold> ownHold(Exchange exchange, String name) {
        Optional<RouteHold> hold = holds.find(exchange, terms.component, name);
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
    private final class EndWithExchange extends SynchronizationAdapter {
        private final RouteHold hold;

        EndWithExchange(RouteHold hold) {
            this.hold = hold;
        }

        @Override
        public void onDone(Exchange exchange) {
            holds.remove(hold);
            hold.close();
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
