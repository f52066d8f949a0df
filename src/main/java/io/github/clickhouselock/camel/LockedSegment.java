package io.github.clickhouselock.camel;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.LockLostException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.support.processor.DelegateAsyncProcessor;

/** The processor behind a {@link ClickHouseLockPolicy}. */
final class LockedSegment extends DelegateAsyncProcessor {
    private static final String LAST_LOSS = "CamelClickHouseLockLoss";

    private final LockTerms terms;
    private final RouteHolds holds;
    private final Entrance entrance;
    private final boolean rerunAfterLoss;

    LockedSegment(Processor segment, LockTerms terms, RouteHooks hooks, boolean rerunAfterLoss) {
        super(segment);
        this.terms = terms;
        this.rerunAfterLoss = rerunAfterLoss;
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
        if (!rerunAfterLoss
                && exchange.getProperty(LAST_LOSS) instanceof Loss loss
                && loss.segment().equals(this)
                && Redelivery.isUnderWay(exchange)) {
            Redelivery.failWithoutRerun(exchange, loss.exception());
            callback.done(true);
            return true;
        }
        return entrance.enter(exchange, callback, (hold, sync) -> {
            hold.policies.incrementAndGet();
            return (exchange.isTransacted() && sync)
                    ? runOnThisThread(exchange, hold, callback)
                    : run(exchange, hold, callback);
        });
    }

    private boolean run(Exchange exchange, RouteHold hold, AsyncCallback callback) {
        AtomicBoolean left = new AtomicBoolean();
        AsyncCallback exit = sync -> {
            if (left.compareAndSet(false, true)) {
                CompletableFuture<Void> release = isLastToLeave(hold) ? hold.lease.closeAsync() : completedFuture(null);
                release.whenComplete((released, loss) -> {
                    try {
                        conclude(exchange, hold);
                    } finally {
                        callback.done(false);
                    }
                });
            }
        };
        try {
            processor.process(exchange, exit);
        } catch (RuntimeException | Error e) {
            exchange.setException(e);
            exit.done(false);
        }
        return false;
    }

    private boolean runOnThisThread(Exchange exchange, RouteHold hold, AsyncCallback callback) {
        try {
            processor.process(exchange);
        } catch (Exception | Error e) {
            exchange.setException(e);
        }
        if (isLastToLeave(hold)) {
            hold.close();
        }
        conclude(exchange, hold);
        callback.done(true);
        return true;
    }

    private boolean isLastToLeave(RouteHold hold) {
        if (hold.policies.decrementAndGet() > 0 || hold.producers.get() > 0) {
            return false;
        }
        holds.remove(hold);
        return true;
    }

    private void conclude(Exchange exchange, RouteHold hold) {
        if (hold.policies.get() == 0) {
            hold.lease.loss().ifPresent(loss -> fail(exchange, hold, loss));
        }
        List<RouteHold> outer = holds.around(exchange);
        if (!outer.isEmpty() && outer.get(outer.size() - 1).isOwnedBy(exchange)) {
            ClickHouseLockHeaders.acquired(exchange.getMessage(), outer.get(outer.size() - 1).lease);
        }
    }

    private void fail(Exchange exchange, RouteHold hold, LockLostException loss) {
        hold.lossReported = true;
        if (Boolean.TRUE.equals(exchange.getExchangeExtension().getErrorHandlerHandled())) {
            // A step failed and the message was dead-lettered; failing it as well would deliver it twice.
            return;
        }
        Exception earlier = exchange.getException();
        if (earlier != null && !(earlier instanceof LockLostException)) {
            loss.addSuppressed(earlier);
        }
        exchange.setRouteStop(false);
        exchange.getExchangeExtension().setRedeliveryExhausted(false);
        exchange.setException(loss);
        exchange.setProperty(LAST_LOSS, new Loss(this, loss));
    }

    @Override
    public String toString() {
        return "ClickHouseLockPolicy[" + processor + "]";
    }

    private record Loss(LockedSegment segment, LockLostException exception) {}
}
