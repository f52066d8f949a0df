package io.github.clickhouselock.camel.hold;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.internal.Text;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.camel.Exchange;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A lock that an exchange has taken, and the one place that decides whether a step may start under it. */
final class ExchangeHold {
    private static final Logger LOG = LoggerFactory.getLogger(ExchangeHold.class);

    /** How an exchange entered the lock. It may enter again, either way, and the lock ends with the last exit. */
    enum Scope {
        SEGMENT,
        PRODUCER
    }

    /** What becomes of a step. */
    enum Decision {
        RUN_INSIDE,
        RUN_OUTSIDE,
        /** The step fails, and its error handler hears of it. */
        FAIL,
        /** The step fails past all error handlers, because the loss is handled once, where the lock was taken. */
        ABORT
    }

    final LockTerms terms;
    final TakenLeases locks;
    final String exchangeId;
    final int handlerDepth;
    /** The hold's state: the scopes that its owner is in. */
    private volatile List<Scope> scopes = List.of();

    /** The exceptions that have reported its loss. Each exchange gets its own, because Camel adds to them. */
    private volatile Map<Throwable, Decision> raised = Map.of();

    private volatile boolean lossRaised;

    ExchangeHold(LockTerms terms, TakenLeases locks, Exchange exchange) {
        this.terms = terms;
        this.locks = locks;
        exchangeId = exchange.getExchangeId();
        handlerDepth = ErrorHandling.depth(exchange);
    }

    Decision decide(Role role, Supplier<ErrorHandling> handling) {
        if (locks.isValid()) {
            return Decision.RUN_INSIDE;
        }
        ErrorHandling now = handling.get();
        if (now == ErrorHandling.OF_ANY_FAILURE) {
            return Decision.RUN_OUTSIDE;
        }
        if (role == Role.AWAITED_COPY || (role == Role.OWNER && isIn(Scope.SEGMENT))) {
            return Decision.ABORT;
        }
        return locks.loss().isPresent() && now == ErrorHandling.NONE ? Decision.FAIL : Decision.RUN_OUTSIDE;
    }

    /** Why no further step starts. */
    RuntimeException reason(Decision decision) {
        Optional<LockLostException> loss = locks.loss();
        if (loss.isPresent()) {
            noteRaised(loss.get(), decision);
            return loss.get();
        }
        String message = "Lock " + Text.quote(locks.name()) + " was released while a copy of its exchange still had"
                + " steps to run, as after stopOnException or a timeout, so the copy was stopped";
        // Its parent has gone, so nobody else would tell.
        LOG.warn(message);
        return new RejectedExecutionException(message);
    }

    // Few holds are ever lost, so only those pay for the map.
    private synchronized void noteRaised(LockLostException loss, Decision decision) {
        if (!lossRaised) {
            raised = Collections.synchronizedMap(new WeakHashMap<>(1));
        }
        raised.put(loss, decision);
        lossRaised = true;
    }

    /** Whether an exchange has been failed for the loss. */
    boolean hasRaisedLoss() {
        return lossRaised;
    }

    boolean isCauseOf(@Nullable Throwable failure) {
        return causes(failure).anyMatch(raised::containsKey);
    }

    /** Whether the failure is this hold's loss, and no error handler has seen it yet. */
    boolean wasAbortedWith(@Nullable Throwable failure) {
        return causes(failure).anyMatch(cause -> raised.get(cause) == Decision.ABORT);
    }

    private static Stream<Throwable> causes(@Nullable Throwable failure) {
        return Stream.iterate(failure, Objects::nonNull, Throwable::getCause).limit(20);
    }

    synchronized void enter(Scope scope) {
        List<Scope> more = new ArrayList<>(scopes);
        more.add(scope);
        scopes = List.copyOf(more);
    }

    /** True if that was the last scope, so that the lock must now be released. */
    synchronized boolean leave(Scope scope) {
        List<Scope> rest = new ArrayList<>(scopes);
        rest.remove(scope);
        scopes = List.copyOf(rest);
        return rest.isEmpty();
    }

    boolean isIn(Scope scope) {
        return scopes.contains(scope);
    }

    boolean isReentered() {
        return scopes.size() > 1;
    }

    boolean isOn(LockSource source, String name) {
        return terms.source().equals(source) && locks.named(name).isPresent();
    }

    boolean isOwnedBy(Exchange exchange) {
        return exchangeId.equals(exchange.getExchangeId());
    }

    /** Releases on the calling thread. */
    void close() {
        try {
            locks.close();
        } catch (LockLostException e) {
            // Callers read the loss from the lease, and the client has logged it.
        }
    }
}
