package io.github.clickhouselock.camel;

import io.github.clickhouselock.LockLostException;
import java.util.Collection;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.NamedNode;
import org.apache.camel.model.OnExceptionDefinition;
import org.apache.camel.model.ProcessorDefinitionHelper;
import org.apache.camel.model.RouteDefinition;

/** What the lock needs to know of Camel's error handler. */
final class Redelivery {
    private Redelivery() {}

    static boolean isUnderWay(Exchange exchange) {
        return Boolean.TRUE.equals(exchange.getIn().getHeader(Exchange.REDELIVERED)) && handlerDepth(exchange) == 0;
    }

    /** How many {@code onException} or dead letter routes the exchange is in. */
    static int handlerDepth(Exchange exchange) {
        return exchange.getProperty(ExchangePropertyKey.FATAL_FALLBACK_ERROR_HANDLER) instanceof Collection<?> routes
                ? routes.size()
                : 0;
    }

    /**
     * Camel cannot skip redeliveries and still dead-letter, so each one is failed in turn. Redelivery with no maximum
     * would never end that way, and is cut off.
     */
    static void failWithoutRerun(Exchange exchange, LockLostException loss) {
        exchange.setException(loss);
        if (isUnderWay(exchange) && exchange.getIn().getHeader(Exchange.REDELIVERY_MAX_COUNTER) == null) {
            exchange.getExchangeExtension().setRedeliveryExhausted(true);
        }
    }

    /** Whether the route has an {@code onException} that names the loss and asks for redelivery. */
    static boolean isWantedAfterLoss(NamedNode policy) {
        RouteDefinition route = ProcessorDefinitionHelper.getRoute(policy);
        return route != null
                && route.getOutputs().stream()
                        .anyMatch(output -> output instanceof OnExceptionDefinition clause
                                && clause.getExceptions().contains(LockLostException.class.getName())
                                && asksForRedelivery(clause));
    }

    private static boolean asksForRedelivery(OnExceptionDefinition clause) {
        return clause.getRedeliveryPolicyRef() != null
                || clause.getRetryWhile() != null
                || clause.getRetryWhilePolicy() != null
                || (clause.getRedeliveryPolicyType() != null
                        && clause.getRedeliveryPolicyType().getMaximumRedeliveries() != null);
    }
}
