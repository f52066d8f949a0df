package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockLostException;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.camel.Exchange;
import org.apache.camel.model.ProcessorDefinition;
import org.apache.camel.model.RouteDefinition;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A loss reaches the user's handlers, and only they can end it. */
class LossHandlingTest extends ForcedLossTest {
    @Test
    void failoverDoesNotTryTheNextEndpoint() throws Exception {
        routes(r -> r.from("direct:in")
                .to(SALES)
                .loadBalance()
                .failover()
                .process(loseLock())
                .process(step("next endpoint")));
        assertThat(send("direct:in").getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).isEmpty();
    }

    @Test
    void doCatchRunsAlsoAfterAnEarlierRedeliveryAndTheRouteGoesOn() throws Exception {
        AtomicBoolean failed = new AtomicBoolean();
        routes(r -> {
            r.errorHandler(r.defaultErrorHandler().maximumRedeliveries(1).redeliveryDelay(0));
            r.from("direct:in")
                    .to(SALES)
                    .process(exchange -> {
                        if (!failed.getAndSet(true)) {
                            fail(exchange);
                        }
                    })
                    .doTry()
                    .process(loseLock())
                    .process(claim("rest"))
                    .doCatch(LockLostException.class)
                    .process(claim("catch"))
                    .doFinally()
                    .process(claim("finally"))
                    .end()
                    .process(claim("after"));
        });
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("catch false", "finally false", "after false");
    }

    @Test
    void doFinallyRunsWithoutEndingTheLoss() throws Exception {
        routes(r -> r.from("direct:in")
                .to(SALES)
                .doTry()
                .process(loseLock())
                .doFinally()
                .process(claim("finally 1"))
                .process(claim("finally 2"))
                .end()
                .process(claim("after")));
        assertThat(send("direct:in").getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).containsExactly("finally 1 false", "finally 2 false");
    }

    @Test
    void aCatchInsideThePolicyCannotResumeTheSegment() throws Exception {
        routes(r -> r.from("direct:in")
                .policy(lock(""))
                .doTry()
                .process(loseLock())
                .process(claim("rest of try"))
                .doCatch(Exception.class)
                .log("caught")
                .end()
                .process(claim("rest")));
        assertThat(send("direct:in").getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).isEmpty();
    }

    @Test
    void theRouteGoesOnWhenAHandlerContinuesAProducersLoss() throws Exception {
        routes(r -> {
            r.onException(LockLostException.class).continued(true).process(claim("handler"));
            r.from("direct:in")
                    .to(SALES)
                    .process(loseLock())
                    .process(claim("next"))
                    .process(claim("last"));
        });
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("handler false", "next false", "last false");
    }

    @Test
    void continuingAnotherFailureOfTheLastStepDoesNotHideTheLoss() throws Exception {
        routes(r -> {
            r.onException(IOException.class).continued(true);
            r.from("direct:in").to(SALES).process(exchange -> {
                lose("sales");
                fail(exchange);
            });
        });
        assertThat(send("direct:in").getException()).isInstanceOf(LockLostException.class);
    }

    @Test
    void aCircuitBreakersFallbackDoesNotResumeTheRoute() throws Exception {
        routes(r -> r.from("direct:in")
                .to(SALES)
                .circuitBreaker()
                .process(loseLock())
                .process(step("rest of call"))
                .onFallback()
                .log("falling back")
                .end()
                .process(step("after")));
        Exchange result = send("direct:in");
        assertThat(steps).isEmpty();
        assertThat(result.getException()).isInstanceOf(LockLostException.class);
    }

    @ParameterizedTest
    @ValueSource(strings = {"policy", "producer"})
    void handlersRunOnceAndSeeThatTheLockIsGone(String form) throws Exception {
        routes(r -> {
            r.from("direct:letters").process(claim("letter 1")).process(claim("letter 2"));
            RouteDefinition deadLetter =
                    r.from("direct:deadLetter").errorHandler(r.deadLetterChannel("direct:letters"));
            RouteDefinition onException = r.from("direct:onException");
            onException
                    .onException(LockLostException.class)
                    .handled(true)
                    .process(claim("handler 1"))
                    .process(claim("handler 2"));
            RouteDefinition onCompletion = r.from("direct:onCompletion");
            onCompletion
                    .onCompletion()
                    .process(claim("completion 1"))
                    .process(claim("completion 2"))
                    .end();
            for (RouteDefinition route : new RouteDefinition[] {deadLetter, onException, onCompletion}) {
                locked(route, form).process(loseLock()).process(claim("rest"));
            }
        });
        assertThat(send("direct:deadLetter").getProperty(Exchange.EXCEPTION_CAUGHT))
                .isInstanceOf(LockLostException.class);
        assertThat(send("direct:onException").getException()).isNull();
        assertThat(send("direct:onCompletion").getException()).isInstanceOf(LockLostException.class);
        await().untilAsserted(() -> assertThat(steps)
                .containsExactly(
                        "letter 1 false",
                        "letter 2 false",
                        "handler 1 false",
                        "handler 2 false",
                        "completion 1 false",
                        "completion 2 false"));
    }

    @ParameterizedTest
    @ValueSource(strings = {"policy", "producer"})
    void endlessFailoverAroundTheLastStepEnds(String form) throws Exception {
        routes(r -> locked(r.from("direct:in"), form)
                .loadBalance()
                .failover(-1, true, true)
                .process(exchange -> {
                    lose("sales");
                    fail(exchange);
                })
                .process(step("next endpoint")));
        assertThat(get(sendAsync("direct:in")).getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).isEmpty();
    }

    private static ProcessorDefinition<?> locked(RouteDefinition route, String form) {
        return form.equals("policy") ? route.policy(lock("")) : route.to(SALES);
    }
}
