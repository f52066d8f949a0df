package io.github.clickhouselock.camel;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockLostException;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.camel.Exchange;

/** A lease and the exchange that owns it, with how many policies and producer calls have entered it. */
final class RouteHold {
    final ClickHouseLockComponent component;
    final Lease lease;
    final String exchangeId;
    final boolean outlivesExchange;
    final int permits;
    final AtomicInteger policies = new AtomicInteger();
    final AtomicInteger producers = new AtomicInteger();

    /** The exchange has been failed for the loss, so what runs now is its handling. */
    volatile boolean lossReported;

    private final int handlerDepth;

    RouteHold(LockTerms terms, Lease lease, Exchange exchange) {
        this.lease = lease;
        exchangeId = exchange.getExchangeId();
        handlerDepth = Redelivery.handlerDepth(exchange);
        component = terms.component;
        permits = terms.permits;
        outlivesExchange = terms.outlivesExchange();
    }

    boolean isOn(ClickHouseLockComponent other, String name) {
        return component.equals(other) && lease.name().equals(name);
    }

    /** Blocks on the loop alone: waiting for another of the client's threads could exhaust them. */
    void close() {
        try {
            lease.close();
        } catch (LockLostException e) {
            // Callers read the loss from the lease, and the client has logged it.
        }
    }

    /** Whether the exchange is handling a failure that began after this hold did. Such a route must run. */
    boolean isHandlingFailure(Exchange exchange) {
        return Redelivery.handlerDepth(exchange) > handlerDepth;
    }

    boolean isOwnedBy(Exchange exchange) {
        return exchangeId.equals(exchange.getExchangeId());
    }

    /** Fails the exchange for a loss: once, and again for each redelivery, which would otherwise run unlocked. */
    boolean reportLoss(Exchange exchange) {
        Optional<LockLostException> loss = lease.loss();
        if (loss.isEmpty() || (lossReported && !Redelivery.isUnderWay(exchange))) {
            return false;
        }
        lossReported = true;
        Redelivery.failWithoutRerun(exchange, loss.get());
        return true;
    }
}
