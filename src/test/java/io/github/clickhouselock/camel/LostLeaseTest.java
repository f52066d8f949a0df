package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.io.IOException;
import org.apache.camel.Exchange;
import org.junit.jupiter.api.Test;

@Slow
class LostLeaseTest extends RouteTest {
    private static final String BRIEF = "?lease=1500ms";

    @Test
    void noFurtherStepStartsNotEvenInASplitInAnotherRoute() throws Exception {
        routes(r -> {
            r.from("direct:sub")
                    .split(r.body().tokenize(","))
                    .process(outlastLease())
                    .process(step("rest of child"))
                    .end()
                    .process(step("rest of sub"));
            r.from("direct:in")
                    .policy(lock(BRIEF))
                    .to("direct:sub")
                    .process(step("rest"))
                    .end()
                    .process(step("after"));
        });
        assertThat(send("direct:in").getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).containsExactly("outlasted");
    }

    @Test
    void redeliveryDoesNotRerunTheSegmentButTheDeadLetterRouteRuns() throws Exception {
        routes(r -> {
            r.errorHandler(
                    r.deadLetterChannel("direct:dlq").maximumRedeliveries(3).redeliveryDelay(0));
            r.from("direct:in")
                    .policy(lock(BRIEF))
                    .process(outlastLease())
                    .end()
                    .process(step("after"));
            r.from("direct:dlq").process(step("dlq 1")).process(step("dlq 2"));
        });
        assertThat(send("direct:in").getProperty(Exchange.EXCEPTION_CAUGHT)).isInstanceOf(LockLostException.class);
        assertThat(steps)
                .map(step -> step.replaceAll(" (free|locked)", ""))
                .containsExactly("outlasted", "dlq 1", "dlq 2");
    }

    @Test
    void endlessRedeliveryEndsToo() throws Exception {
        routes(r -> {
            r.errorHandler(r.defaultErrorHandler().maximumRedeliveries(-1).redeliveryDelay(0));
            r.from("direct:in").policy(lock(BRIEF)).process(outlastLease());
        });
        assertThat(Fixture.get(sendAsync("direct:in")).getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).containsExactly("outlasted");
    }

    @Test
    void anOnExceptionThatNamesTheLossRerunsTheSegmentUnderANewLease() throws Exception {
        routes(r -> {
            r.onException(LockLostException.class).maximumRedeliveries(1).redeliveryDelay(0);
            r.from("direct:in")
                    .policy(lock(BRIEF))
                    .process(exchange -> {
                        if (steps.isEmpty()) {
                            outlastLease().process(exchange);
                        }
                    })
                    .process(step("rest"));
        });
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("outlasted", "rest locked");
    }

    @Test
    void aStepThatFailsAfterTheLossIsStillDeadLettered() throws Exception {
        routes(r -> {
            r.from("direct:in")
                    .errorHandler(r.deadLetterChannel("direct:dlq"))
                    .policy(lock(BRIEF))
                    .process(exchange -> {
                        outlastLease().process(exchange);
                        fail(exchange);
                    });
            r.from("direct:dlq").process(exchange -> steps.add("dlq"));
        });
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("outlasted", "dlq");
    }

    @Test
    void aProducersLockFailsTheExchangeEvenWhenLostInTheLastStep() throws Exception {
        routes(r -> {
            r.errorHandler(r.defaultErrorHandler().maximumRedeliveries(2).redeliveryDelay(0));
            r.from("direct:in").to(SALES + BRIEF).process(outlastLease());
        });
        assertThat(send("direct:in").getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).containsExactly("outlasted");
    }

    @Test
    void aLockTakenInAnErrorHandlerIsGuardedToo() throws Exception {
        routes(r -> {
            r.onException(IOException.class).handled(true).to("direct:repair");
            r.from("direct:in").process(RouteTest::fail);
            r.from("direct:repair").policy(lock(BRIEF)).process(outlastLease()).process(step("rest"));
        });
        assertThat(send("direct:in").getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).containsExactly("outlasted");
    }

    @Test
    void aProducersLossCanBeCaughtAndTheLockTakenAgain() throws Exception {
        routes(r -> r.from("direct:in")
                .doTry()
                .to(SALES + BRIEF)
                .process(outlastLease())
                .process(step("rest"))
                .doCatch(LockLostException.class)
                .to(SALES)
                .process(step("again"))
                .doFinally()
                .to(SALES + "?operation=release")
                .end()
                .process(step("after")));
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("outlasted", "again locked", "after free");
    }
}
