package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.camel.hold.ExchangeHold.Decision;
import io.github.clickhouselock.camel.hold.Lineage.Tie;
import io.github.clickhouselock.camel.idempotent.FileWatches;
import java.util.ArrayList;
import java.util.List;
import org.apache.camel.AsyncCallback;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.support.processor.DelegateAsyncProcessor;

/** Wraps every step of every route, and asks the holds around an exchange whether the step may start. */
final class StepGuard extends DelegateAsyncProcessor {
    private final Step step;
    private final HoldRegistry holds;

    StepGuard(Processor target, Step step, HoldRegistry holds) {
        super(target);
        this.step = step;
        this.holds = holds;
    }

    @Override
    public boolean process(Exchange exchange, AsyncCallback callback) {
        LockLostException fileLost = FileWatches.beforeStep(exchange).orElse(null);
        if (fileLost != null) {
            // Past all error handlers, since one that handled it would have the file archived.
            exchange.setException(fileLost);
            exchange.getExchangeExtension().setRedeliveryExhausted(true);
            callback.done(true);
            return true;
        }
        if (isUntouched(exchange) && !step.sharesUnitOfWork()) {
            return processor.process(exchange, sync -> {
                if (!isUntouched(exchange)) {
                    after(exchange, Lineage.rootOf(exchange));
                }
                callback.done(sync);
            });
        }
        Lineage before = (step.followsAggregation() && Lineage.stored(exchange) == null)
                ? Lineage.rootOf(exchange)
                        .under(holds.namedByHeader(exchange).stream().toList())
                : Lineage.of(exchange);
        if (!admit(exchange, before)) {
            callback.done(true);
            return true;
        }
        return processor.process(exchange, sync -> {
            after(exchange, before);
            callback.done(sync);
        });
    }

    private boolean isUntouched(Exchange exchange) {
        return Lineage.stored(exchange) == null
                && holds.ownedBy(exchange).isEmpty()
                && !HoldHeaders.claimLock(exchange);
    }

    private boolean admit(Exchange exchange, Lineage before) {
        Lineage.store(exchange, before);
        List<Tie> covering = new ArrayList<>();
        for (Tie tie : holds.around(exchange, before)) {
            Decision decision = decide(exchange, tie);
            if (decision == Decision.RUN_INSIDE) {
                covering.add(tie);
            } else if (decision != Decision.RUN_OUTSIDE) {
                stop(exchange, tie.hold(), decision);
                return false;
            }
        }
        HoldHeaders.correct(exchange, before, holds);
        Lineage.store(exchange, Lineage.of(exchange).in(step, List.copyOf(covering)));
        return true;
    }

    private Decision decide(Exchange exchange, Tie tie) {
        return tie.hold().decide(tie.role(), () -> {
            Lineage lineage = Lineage.of(exchange);
            ErrorHandling handling = ErrorHandling.of(exchange, step, tie.hold());
            if (handling == ErrorHandling.RECOVERED) {
                // Remembered, because Camel forgets a caught exception when it catches the next.
                Lineage.store(exchange, lineage.withRecovery(tie.hold(), true));
            }
            return handling == ErrorHandling.NONE && lineage.recoveredFrom().contains(tie.hold())
                    ? ErrorHandling.RECOVERED
                    : handling;
        });
    }

    private void stop(Exchange exchange, ExchangeHold hold, Decision decision) {
        HoldHeaders.lost(exchange);
        if (step.isBalanced()) {
            // A failure would only make the balancer try its next step, perhaps for ever. It is failed as a whole.
            return;
        }
        if (decision == Decision.FAIL) {
            ErrorHandling.fail(exchange, hold);
        } else {
            ErrorHandling.abort(exchange, hold);
        }
    }

    private void after(Exchange exchange, Lineage before) {
        // A step that takes over a copy's result takes its lineage too.
        Lineage found = Lineage.stored(exchange);
        Lineage lineage = before;
        if (found != null && found.belongsTo(exchange)) {
            lineage = found;
        } else if (found != null && step.copies() == Step.Copies.AWAITED) {
            // enrich hands a finished copy's on-completions to its parent, and with them the locks that it took.
            lineage = before.under(holds.ownedBy(found.exchangeId()));
        }
        for (ExchangeHold hold : lineage.recoveredFrom()) {
            lineage = lineage.withRecovery(hold, !hold.isCauseOf(exchange.getException()));
        }
        Lineage.store(exchange, lineage);
        List<Tie> around = holds.around(exchange, lineage);
        around.forEach(tie -> checkOutcome(exchange, tie));
        HoldHeaders.correct(exchange, lineage, holds);
        // Between its own steps, only an onCompletion block can make a copy.
        List<Tie> covering = before.isInsideStep()
                ? before.passedOn()
                : around.stream().filter(tie -> tie.hold().locks.isValid()).toList();
        Lineage.store(exchange, Lineage.of(exchange).in(before.step(), covering));
        if (!before.isInsideStep() && lineage.borrowsUnitOfWork()) {
            BorrowedUnitOfWork.endHoldsWith(exchange, holds);
        }
    }

    // A producer's lock has no exit of its own, so a loss in its last step, or one that a step swallowed, is raised
    // here.
    private void checkOutcome(Exchange exchange, Tie tie) {
        ExchangeHold hold = tie.hold();
        boolean heldByProducer = tie.role() == Role.OWNER && !hold.isIn(ExchangeHold.Scope.SEGMENT);
        if (hold.locks.isValid() || !(heldByProducer || step.isBalancer()) || ErrorHandling.isOver(exchange)) {
            return;
        }
        Exception failure = exchange.getException();
        if (failure == null || hold.wasAbortedWith(failure)) {
            Decision decision = decide(exchange, tie);
            if (decision == Decision.FAIL || decision == Decision.ABORT) {
                stop(exchange, hold, decision);
            }
        }
    }
}
