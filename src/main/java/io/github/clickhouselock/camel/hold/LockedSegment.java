package io.github.clickhouselock.camel.hold;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.camel.hold.ExchangeHold.Scope;
import io.github.clickhouselock.camel.waiting.LoggingContext;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.Processor;
import org.apache.camel.support.processor.DelegateAsyncProcessor;
import org.jspecify.annotations.Nullable;

/** The processor behind the policy: it runs its segment under the lock, and releases on every way out. */
public final class LockedSegment extends DelegateAsyncProcessor {
    private final LockTerms terms;
    private final HoldRegistry holds;
    private final Acquisition acquisition;
    private final boolean rerunAfterLoss;
    /** The losses that this segment has reported, by which it knows their redeliveries. */
    private final Map<Throwable, ExchangeHold> reported = Collections.synchronizedMap(new WeakHashMap<>());

    public LockedSegment(Processor segment, LockTerms terms, RouteHooks hooks, boolean rerunAfterLoss) {
        super(segment);
        this.terms = terms;
        this.rerunAfterLoss = rerunAfterLoss;
        holds = hooks.holds;
        acquisition = new Acquisition(terms, hooks);
    }

    @Override
    protected void doStart() throws Exception {
        terms.source().checkOnce();
        super.doStart();
    }

    @Override
    public boolean process(Exchange exchange, AsyncCallback callback) {
        ExchangeHold lost = rerunAfterLoss ? null : lossBeingRedelivered(exchange);
        if (lost != null) {
            fail(exchange, lost);
            callback.done(true);
            return true;
        }
        return acquisition.enter(exchange, callback, (hold, sync) -> {
            hold.enter(Scope.SEGMENT);
            return (sync && acquisition.staysOnItsThread(exchange))
                    ? runOnThisThread(exchange, hold, callback)
                    : run(exchange, hold, callback);
        });
    }

    private @Nullable ExchangeHold lossBeingRedelivered(Exchange exchange) {
        Throwable caught = exchange.getProperty(ExchangePropertyKey.EXCEPTION_CAUGHT, Throwable.class);
        ExchangeHold lost = caught == null ? null : reported.get(caught);
        return lost != null
                        && ErrorHandling.isRedelivery(exchange)
                        && ErrorHandling.depth(exchange) == lost.handlerDepth
                ? lost
                : null;
    }

    private boolean run(Exchange exchange, ExchangeHold hold, AsyncCallback callback) {
        AtomicBoolean left = new AtomicBoolean();
        AsyncCallback exit = sync -> {
            if (left.compareAndSet(false, true)) {
                LoggingContext logging = LoggingContext.capture();
                CompletableFuture<Void> release =
                        leave(exchange, hold) ? hold.locks.closeAsync() : completedFuture(null);
                release.whenComplete((released, loss) -> logging.run(() -> conclude(exchange, hold, callback, false)));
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

    private boolean runOnThisThread(Exchange exchange, ExchangeHold hold, AsyncCallback callback) {
        try {
            processor.process(exchange);
        } catch (Exception | Error e) {
            exchange.setException(e);
        }
        if (leave(exchange, hold)) {
            hold.close();
        }
        conclude(exchange, hold, callback, true);
        return true;
    }

    private boolean leave(Exchange exchange, ExchangeHold hold) {
        hold.locks.noteOutcomeOf(exchange);
        boolean last = hold.leave(Scope.SEGMENT);
        if (last) {
            holds.remove(hold);
        }
        return last;
    }

    private void conclude(Exchange exchange, ExchangeHold hold, AsyncCallback callback, boolean sync) {
        try {
            if (!hold.isIn(Scope.SEGMENT) && hold.locks.loss().isPresent()) {
                HoldHeaders.lost(exchange);
                if (!ErrorHandling.isOver(exchange)) {
                    fail(exchange, hold);
                }
            }
            List<ExchangeHold> outer = holds.ownedBy(exchange);
            if (!outer.isEmpty() && outer.get(outer.size() - 1).locks.isValid()) {
                HoldHeaders.acquired(exchange.getMessage(), outer.get(outer.size() - 1));
            }
        } finally {
            callback.done(sync);
        }
    }

    private void fail(Exchange exchange, ExchangeHold hold) {
        ErrorHandling.fail(exchange, hold);
        reported.put(exchange.getException(), hold);
    }

    @Override
    public String toString() {
        return "ClickHouseLockPolicy[" + processor + "]";
    }
}
