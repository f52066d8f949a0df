package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockLostException;
import java.util.List;
import java.util.Optional;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.support.ExchangeHelper;
import org.apache.camel.support.processor.DelegateAsyncProcessor;

/** Wraps every step of every route, so that none starts under a lock that has been lost. */
final class StepGuard extends DelegateAsyncProcessor {
    private final RouteHolds holds;

    StepGuard(Processor step, RouteHolds holds) {
        super(step);
        this.holds = holds;
    }

    @Override
    public boolean process(Exchange exchange, AsyncCallback callback) {
        List<RouteHold> around = holds.isEmpty() ? List.of() : holds.around(exchange);

        boolean outsidePolicy = false;
        for (RouteHold hold : around) {
            if (hold.isHandlingFailure(exchange)) {
                continue;
            }
            if (stops(exchange, hold)) {
                callback.done(true);
                return true;
            }
            outsidePolicy |= hold.policies.get() == 0 && hold.isOwnedBy(exchange);
        }
        return processor.process(exchange, outsidePolicy ? checkingAfter(exchange, callback) : callback);
    }

    private static boolean stops(Exchange exchange, RouteHold hold) {
        boolean inPolicy = hold.policies.get() > 0;
        if (hold.lease.isValid() || (!inPolicy && !hold.isOwnedBy(exchange) && hold.lossReported)) {
            return false;
        }
        if (!inPolicy && hold.isOwnedBy(exchange)) {
            return hold.reportLoss(exchange);
        }
        Optional<LockLostException> loss = hold.lease.loss();
        loss.ifPresent(exception -> {
            // Past the error handlers of the steps: the loss is handled once, where the lock was taken.
            exchange.setException(exception);
            exchange.getExchangeExtension().setRedeliveryExhausted(true);
        });
        return loss.isPresent();
    }

    // A producer's lock has no exit of its own, so a loss during the last step is caught here.
    private AsyncCallback checkingAfter(Exchange exchange, AsyncCallback callback) {
        return sync -> {
            boolean cutShort = exchange.getException() instanceof LockLostException;
            if (cutShort || (exchange.getException() == null && !ExchangeHelper.isFailureHandled(exchange))) {
                for (RouteHold hold : holds.around(exchange)) {
                    if (hold.policies.get() == 0
                            && hold.isOwnedBy(exchange)
                            && !hold.lossReported
                            && hold.reportLoss(exchange)) {
                        exchange.getExchangeExtension().setRedeliveryExhausted(false);
                    }
                }
            }
            callback.done(sync);
        };
    }
}
