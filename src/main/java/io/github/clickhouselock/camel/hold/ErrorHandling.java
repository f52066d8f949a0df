package io.github.clickhouselock.camel.hold;

import java.util.Collection;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;

/** What an exchange is doing about a failure, as far as one hold is concerned. All knowledge of Camel's error handling is here. */
enum ErrorHandling {
    /** Ordinary work, or a redelivery of it. */
    NONE,
    /** An {@code onException} or dead letter route for a failure that began after the hold did. */
    OF_ANY_FAILURE,
    /** A {@code doFinally} or {@code onCompletion} block, after which the loss still stands. */
    CLEANING_UP,
    /** The user's {@code doCatch} or {@code continued(true)} has dealt with the loss. */
    RECOVERED;

    static ErrorHandling of(Exchange exchange, Step step, ExchangeHold hold) {
        if (depth(exchange) > hold.handlerDepth) {
            return OF_ANY_FAILURE;
        }
        if (hold.hasRaisedLoss() && Boolean.TRUE.equals(exchange.getProperty(ExchangePropertyKey.ON_COMPLETION))) {
            return CLEANING_UP;
        }
        Throwable caught = exchange.getProperty(ExchangePropertyKey.EXCEPTION_CAUGHT, Throwable.class);
        if (exchange.getException() != null || !hold.isCauseOf(caught) || hold.wasAbortedWith(caught)) {
            return NONE;
        }
        return switch (step.clause()) {
            case FINALLY -> CLEANING_UP;
            case CATCH -> RECOVERED;
            case FALLBACK -> NONE;
            case OTHER -> isRedelivery(exchange) ? NONE : RECOVERED;
        };
    }

    /** How many {@code onException} or dead letter routes the exchange is in. */
    static int depth(Exchange exchange) {
        return exchange.getProperty(ExchangePropertyKey.FATAL_FALLBACK_ERROR_HANDLER) instanceof Collection<?> routes
                ? routes.size()
                : 0;
    }

    static boolean isRedelivery(Exchange exchange) {
        return Boolean.TRUE.equals(exchange.getIn().getHeader(Exchange.REDELIVERED));
    }

    /** Whether a handler has dealt with the exchange for good, so that failing it as well would deliver it twice. */
    static boolean isOver(Exchange exchange) {
        return Boolean.TRUE.equals(exchange.getExchangeExtension().getErrorHandlerHandled());
    }

    /**
     * Fails the exchange for its error handler to see. Camel cannot skip redeliveries and still dead-letter, so each
     * one is failed in turn. Redelivery with no maximum would never end that way, and is cut off.
     */
    static void fail(Exchange exchange, ExchangeHold hold) {
        boolean redeliveryOfLoss = isRedelivery(exchange)
                && hold.isCauseOf(exchange.getProperty(ExchangePropertyKey.EXCEPTION_CAUGHT, Throwable.class));
        if (!redeliveryOfLoss) {
            // It stays set after a retry has succeeded, and would make a later recovery look like a redelivery.
            exchange.getIn().removeHeader(Exchange.REDELIVERED);
        }
        HoldHeaders.lost(exchange, hold);
        RuntimeException loss = hold.reason(ExchangeHold.Decision.FAIL);
        Exception earlier = exchange.getException();
        if (earlier != null && !hold.isCauseOf(earlier)) {
            loss.addSuppressed(earlier);
        }
        exchange.setRouteStop(false);
        exchange.setException(loss);
        exchange.getExchangeExtension()
                .setRedeliveryExhausted(
                        redeliveryOfLoss && exchange.getIn().getHeader(Exchange.REDELIVERY_MAX_COUNTER) == null);
    }

    static void abort(Exchange exchange, ExchangeHold hold) {
        exchange.setException(hold.reason(ExchangeHold.Decision.ABORT));
        exchange.getExchangeExtension().setRedeliveryExhausted(true);
    }
}
