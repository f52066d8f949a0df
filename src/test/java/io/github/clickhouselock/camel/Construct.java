package io.github.clickhouselock.camel;

import static org.apache.camel.builder.Builder.body;
import static org.apache.camel.builder.Builder.constant;

import java.io.IOException;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.camel.AggregationStrategy;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePattern;
import org.apache.camel.ExchangeTimedOutException;
import org.apache.camel.Processor;
import org.apache.camel.builder.AggregationStrategies;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.model.ProcessorDefinition;
import org.apache.camel.support.ExpressionAdapter;

/**
 * One of Camel's ways to copy an exchange, change its thread or handle its errors, wrapped around a call to a route.
 *
 * @param width how many calls run side by side
 * @param absorbsFailure whether the exchange succeeds although a call fails once
 */
record Construct(
        String name,
        Kind kind,
        int width,
        boolean absorbsFailure,
        Consumer<RouteBuilder> handlers,
        BiConsumer<ProcessorDefinition<?>, Work> wrap) {

    enum Kind {
        /** The caller goes on when the call has ended. */
        AWAITED,
        /** The caller means to wait, but gives up while the call runs. */
        ABANDONED,
        /** The caller never waits. */
        DETACHED
    }

    /** The route to call, by either endpoint, and a step that returns once a call to it is under way. */
    record Work(String direct, String seda, Processor awaitCall) {}

    private static final long PATIENCE = 200;
    private static final Processor NOTHING = exchange -> {};
    private static final AggregationStrategy SWALLOW = (earlier, latest) -> {
        latest.setException(null);
        return latest;
    };

    static List<Construct> awaited() {
        return List.of(
                awaited("direct", (in, work) -> in.to(work.direct)),
                awaited("toD", (in, work) -> in.toD(work.direct)),
                awaited(
                        "removeProperties",
                        (in, work) -> in.removeProperties("*").to(work.direct)),
                awaited("threads", (in, work) -> in.threads(1).to(work.direct)),
                awaited("delay", (in, work) -> in.delay(1).asyncDelayed().to(work.direct)),
                awaited("split", (in, work) -> in.split(body()).to(work.direct)),
                awaited(
                        "split sharing the unit of work",
                        (in, work) -> in.split(body()).shareUnitOfWork().to(work.direct)),
                // The split's own strategy is a property too, and without it Camel drops a child's failure.
                awaited(
                                "split without properties",
                                (in, work) ->
                                        in.split(body()).removeProperties("*").to(work.direct))
                        .absorbing(),
                awaited(
                                "split that swallows",
                                (in, work) -> in.split(body(), SWALLOW).to(work.direct))
                        .absorbing(),
                awaited(
                                "parallel split",
                                (in, work) ->
                                        in.split(body()).parallelProcessing().to(work.direct))
                        .twoWide(),
                awaited("multicast", (in, work) -> in.multicast().to(work.direct, work.direct)),
                awaited(
                                "parallel multicast",
                                (in, work) ->
                                        in.multicast().parallelProcessing().to(work.direct, work.direct))
                        .twoWide(),
                awaited("recipientList", (in, work) -> in.recipientList(constant(work.direct + "," + work.direct))),
                awaited("enrich", (in, work) -> in.enrich(work.direct)),
                awaited("enrich that swallows", (in, work) -> in.enrich(work.direct, SWALLOW, true))
                        .absorbing(),
                awaited("routingSlip", (in, work) -> in.routingSlip(constant(work.direct + "," + work.direct))),
                awaited("dynamicRouter", (in, work) -> in.dynamicRouter(once(work.direct))),
                awaited("loop with copies", (in, work) -> in.loop(2).copy().to(work.direct)),
                awaited(
                        "round robin",
                        (in, work) -> in.loadBalance().roundRobin().to(work.direct, work.direct)),
                awaited("topic", (in, work) -> in.loadBalance().topic().to(work.direct, work.direct)),
                awaited("failover", (in, work) -> in.loadBalance().failover().to(work.direct, work.direct))
                        .absorbing(),
                awaited(
                                "endless failover",
                                (in, work) -> in.loadBalance()
                                        .failover(-1, false, true)
                                        .to(work.direct, work.direct))
                        .absorbing(),
                awaited(
                                "circuitBreaker",
                                (in, work) -> in.circuitBreaker()
                                        .to(work.direct)
                                        .onFallback()
                                        .process(NOTHING))
                        .absorbing(),
                awaited("InOut seda", (in, work) -> in.to(ExchangePattern.InOut, work.seda)),
                awaited("seda that always waits", (in, work) -> in.to(work.seda + "&waitForTaskToComplete=Always")),
                awaited(
                                "doCatch",
                                (in, work) -> in.doTry()
                                        .to(work.direct)
                                        .doCatch(IOException.class)
                                        .process(NOTHING))
                        .absorbing(),
                awaited(
                        "doFinally",
                        (in, work) -> in.doTry().to(work.direct).doFinally().process(NOTHING)),
                handling(
                        "redelivery",
                        r -> r.errorHandler(
                                r.defaultErrorHandler().maximumRedeliveries(2).redeliveryDelay(0))),
                handling(
                        "delayed redelivery",
                        r -> r.errorHandler(r.defaultErrorHandler()
                                .maximumRedeliveries(2)
                                .redeliveryDelay(1)
                                .asyncDelayedRedelivery())),
                handling(
                        "onException handled",
                        r -> r.onException(IOException.class).handled(true).process(NOTHING)),
                handling(
                        "onException continued",
                        r -> r.onException(IOException.class).continued(true)));
    }

    static List<Construct> abandoned() {
        return List.of(
                abandoned(
                        "split that times out",
                        (in, work) -> in.split(constant("a"))
                                .parallelProcessing()
                                .timeout(PATIENCE)
                                .to(work.direct)),
                abandoned(
                        "recipientList that times out",
                        (in, work) -> in.recipientList(constant(work.direct))
                                .parallelProcessing()
                                .timeout(PATIENCE)),
                abandoned(
                        "seda that times out",
                        (in, work) -> in.doTry()
                                .to(ExchangePattern.InOut, work.seda + "&timeout=" + PATIENCE)
                                .doCatch(ExchangeTimedOutException.class)
                                .process(NOTHING)),
                abandoned(
                        "circuitBreaker that times out",
                        (in, work) -> in.circuitBreaker()
                                .resilience4jConfiguration()
                                .timeoutEnabled(true)
                                .timeoutDuration((int) PATIENCE)
                                .end()
                                .to(work.direct)
                                .onFallback()
                                .process(NOTHING)),
                abandoned("multicast that stops on an exception", (in, work) -> {
                    var attempt = in.doTry();
                    attempt.multicast()
                            .parallelProcessing()
                            .stopOnException()
                            .to(work.direct)
                            .process(exchange -> {
                                work.awaitCall.process(exchange);
                                throw new IOException("the sibling failed");
                            });
                    attempt.doCatch(IOException.class).process(NOTHING);
                }));
    }

    static List<Construct> detached() {
        return List.of(
                detached("wireTap", (in, work) -> in.wireTap(work.direct)),
                detached(
                        "wireTap without properties",
                        (in, work) -> in.wireTap(work.direct).onPrepare(copy -> copy.removeProperties("*"))),
                detached(
                        "wireTap in a split",
                        (in, work) -> in.split(constant("a")).wireTap(work.direct)),
                detached("InOnly seda", (in, work) -> in.to(ExchangePattern.InOnly, work.seda)),
                detached("InOnly seda by recipientList", (in, work) -> in.recipientList(constant(work.seda))),
                detached(
                        "aggregate",
                        (in, work) -> in.aggregate(constant(1), AggregationStrategies.useLatest())
                                .completionSize(1)
                                .parallelProcessing()
                                .to(work.direct)),
                detached(
                        "aggregate by timeout",
                        (in, work) -> in.aggregate(constant(1), AggregationStrategies.useLatest())
                                .completionTimeout(1)
                                .completionTimeoutCheckerInterval(20)
                                .to(work.direct)),
                detached(
                        "aggregate that serialises",
                        (in, work) -> in.loop(2)
                                .aggregate(constant(1), (earlier, latest) -> earlier == null ? latest : earlier)
                                .aggregationRepository(new SerialisingRepository())
                                .completionSize(2)
                                .parallelProcessing()
                                .to(work.direct)),
                detached(
                        "resequence",
                        (in, work) -> in.resequence(body())
                                .batch()
                                .size(1)
                                .timeout(20)
                                .to(work.direct)));
    }

    private static Construct awaited(String name, BiConsumer<ProcessorDefinition<?>, Work> wrap) {
        return new Construct(name, Kind.AWAITED, 1, false, r -> {}, wrap);
    }

    private static Construct abandoned(String name, BiConsumer<ProcessorDefinition<?>, Work> wrap) {
        return new Construct(name, Kind.ABANDONED, 1, false, r -> {}, wrap);
    }

    private static Construct detached(String name, BiConsumer<ProcessorDefinition<?>, Work> wrap) {
        return new Construct(name, Kind.DETACHED, 1, false, r -> {}, wrap);
    }

    private static Construct handling(String name, Consumer<RouteBuilder> handlers) {
        return new Construct(name, Kind.AWAITED, 1, true, handlers, (in, work) -> in.to(work.direct));
    }

    private Construct absorbing() {
        return new Construct(name, kind, width, true, handlers, wrap);
    }

    private Construct twoWide() {
        return new Construct(name, kind, 2, absorbsFailure, handlers, wrap);
    }

    private static ExpressionAdapter once(String uri) {
        return new ExpressionAdapter() {
            @Override
            public Object evaluate(Exchange exchange) {
                return exchange.getProperty(Exchange.SLIP_ENDPOINT) == null ? uri : null;
            }
        };
    }
}
