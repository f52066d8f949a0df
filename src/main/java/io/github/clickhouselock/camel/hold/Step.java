package io.github.clickhouselock.camel.hold;

import java.util.Locale;
import java.util.Set;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePropertyKey;
import org.apache.camel.NamedNode;
import org.apache.camel.model.AggregateDefinition;
import org.apache.camel.model.CatchDefinition;
import org.apache.camel.model.EnrichDefinition;
import org.apache.camel.model.FinallyDefinition;
import org.apache.camel.model.LoadBalanceDefinition;
import org.apache.camel.model.MulticastDefinition;
import org.apache.camel.model.OnFallbackDefinition;
import org.apache.camel.model.RecipientListDefinition;
import org.apache.camel.model.SplitDefinition;
import org.apache.camel.support.CamelContextHelper;
import org.jspecify.annotations.Nullable;

/**
 * What a step's place in its route means for a hold.
 *
 * @param copies whether the step waits for the copies that it makes of an exchange
 * @param clause the innermost clause around it that runs after a failure
 * @param followsAggregation whether its exchange comes out of an aggregator, perhaps rebuilt from a repository
 * @param isBalanced whether a load balancer would take its failure as a reason to try the next step
 * @param sharesUnitOfWork whether its copies have no completion of their own
 */
record Step(
        Copies copies,
        Clause clause,
        boolean followsAggregation,
        boolean isBalancer,
        boolean isBalanced,
        boolean sharesUnitOfWork) {
    /** Outside any step, as when a template sends to the producer. */
    static final Step NONE = new Step(Copies.DETACHED, Clause.OTHER, false, false, false, false);

    private static final Set<String> AWAITING = Set.of(
            "split",
            "multicast",
            "recipientList",
            "enrich",
            "routingSlip",
            "dynamicRouter",
            "loadBalance",
            "circuitBreaker",
            "loop");

    enum Copies {
        AWAITED,
        DETACHED,
        /** A queue such as {@code seda:} makes its sender wait for some of them. */
        AWAITED_IF_REPLYING
    }

    enum Clause {
        CATCH,
        FINALLY,
        /** A circuit breaker's fallback, which takes any failure without having asked for a loss. */
        FALLBACK,
        OTHER
    }

    static Step of(CamelContext context, NamedNode node) {
        return new Step(
                copies(node),
                clause(node),
                node.getParent() instanceof AggregateDefinition,
                node instanceof LoadBalanceDefinition,
                node.getParent() instanceof LoadBalanceDefinition,
                Boolean.TRUE.equals(CamelContextHelper.parseBoolean(context, shareUnitOfWork(node))));
    }

    private static Copies copies(NamedNode node) {
        if (AWAITING.contains(node.getShortName())) {
            return Copies.AWAITED;
        }
        return Set.of("wireTap", "aggregate", "resequence", "onCompletion").contains(node.getShortName())
                ? Copies.DETACHED
                : Copies.AWAITED_IF_REPLYING;
    }

    private static Clause clause(NamedNode node) {
        for (NamedNode parent = node.getParent(); parent != null; parent = parent.getParent()) {
            if (parent instanceof CatchDefinition) {
                return Clause.CATCH;
            }
            if (parent instanceof OnFallbackDefinition) {
                return Clause.FALLBACK;
            }
            if (parent instanceof FinallyDefinition) {
                return Clause.FINALLY;
            }
        }
        return Clause.OTHER;
    }

    private static @Nullable String shareUnitOfWork(NamedNode node) {
        if (node instanceof SplitDefinition split) {
            return split.getShareUnitOfWork();
        }
        if (node instanceof MulticastDefinition multicast) {
            return multicast.getShareUnitOfWork();
        }
        if (node instanceof RecipientListDefinition<?> recipients) {
            return recipients.getShareUnitOfWork();
        }
        return node instanceof EnrichDefinition enrich ? enrich.getShareUnitOfWork() : null;
    }

    /** Whether this step waits for a copy that it made, judged when the copy reaches its own first step. */
    boolean awaits(Exchange copy) {
        boolean cameThroughQueue = copy.getFromEndpoint() != null
                && copy.getProperty(ExchangePropertyKey.TO_ENDPOINT) instanceof String uri
                && uri.matches("(?s)(seda|stub|disruptor):.*")
                && uri.startsWith(copy.getFromEndpoint().getEndpointBaseUri());
        if (copies == Copies.DETACHED || !cameThroughQueue) {
            return copies == Copies.AWAITED;
        }
        String uri =
                copy.getProperty(ExchangePropertyKey.TO_ENDPOINT, String.class).toLowerCase(Locale.ROOT);
        return uri.contains("waitfortasktocomplete=always")
                || (copy.getPattern().isOutCapable() && !uri.contains("waitfortasktocomplete=never"));
    }
}
