package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockLostException;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.apache.camel.Exchange;
import org.apache.camel.builder.AdviceWith;
import org.apache.camel.builder.AdviceWithRouteBuilder;
import org.junit.jupiter.api.Test;

/** Whose lock it is when an exchange has been copied, and what the header says about it. */
class CopiesTest extends ForcedLossTest {
    @Test
    void theSiblingOfAFailedChildStartsNoStepBesideTheNextHolder() throws Exception {
        CompletableFuture<Void> siblingRuns = new CompletableFuture<>();
        CompletableFuture<Void> rivalHolds = new CompletableFuture<>();
        routes(r -> {
            r.from("direct:in")
                    .policy(lock(""))
                    .split(r.body())
                    .parallelProcessing()
                    .stopOnException()
                    .to("direct:child");
            r.from("direct:child")
                    .routeId("child")
                    .process(exchange -> {
                        if ("a".equals(exchange.getIn().getBody())) {
                            get(siblingRuns);
                            fail(exchange);
                        } else {
                            siblingRuns.complete(null);
                            rivalHolds.join();
                        }
                    })
                    .process(step("next"));
        });
        assertThat(get(sendAsync("direct:in")).getException()).hasRootCauseInstanceOf(IOException.class);
        try (Lease next = rival.acquire(db.request("sales"))) {
            rivalHolds.complete(null);
            await().until(() -> context.getInflightRepository().size("child") == 0);
            assertThat(next.isValid()).isTrue();
        }
        assertThat(steps).isEmpty();
    }

    @Test
    void theExchangeThatHeldTheLockKeepsTheRecordThatItRan() throws Exception {
        routes(r -> {
            r.from("direct:policy")
                    .policy(lock(""))
                    .process(step("inside"))
                    .end()
                    .process(claim("after"));
            r.from("direct:producer").to(SALES);
        });
        assertThat(acquired(send("direct:policy"))).isTrue();
        assertThat(acquired(send("direct:producer"))).isTrue();
        assertThat(steps).containsExactly("inside locked", "after true");
    }

    @Test
    void aParentDoesNotClaimTheLockThatItsChildTook() throws Exception {
        routes(r -> {
            r.from("direct:recipients")
                    .recipientList(r.constant(SALES))
                    .process(step("list"))
                    .process(claim("list"));
            r.from("direct:multicast")
                    .multicast()
                    .to(SALES)
                    .end()
                    .process(step("cast"))
                    .process(claim("cast"));
        });
        assertThat(send("direct:recipients").getException()).isNull();
        assertThat(send("direct:multicast").getException()).isNull();
        assertThat(steps).containsExactly("list free", "list false", "cast free", "cast false");
    }

    @Test
    void aLockTakenByEnrichLastsAsLongAsTheParentAndGuardsIt() throws Exception {
        routes(r -> {
            r.from("direct:in").enrich(SALES).process(step("parent")).process(claim("parent"));
            r.from("direct:lost")
                    .enrich(SALES + "?lease=1500ms")
                    .process(outlastLease())
                    .process(step("rest"));
            r.from("direct:lostLast").enrich(SALES + "?lease=1500ms").process(outlastLease());
        });
        assertThat(send("direct:in").getException()).isNull();
        assertThat(send("direct:lost").getException()).isInstanceOf(LockLostException.class);
        assertThat(send("direct:lostLast").getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).containsExactly("parent locked", "parent true", "outlasted", "outlasted");
    }

    @Test
    void aParentSeesItsOwnHoldAgainAfterItsChildTookAnother() throws Exception {
        routes(r -> r.from("direct:in")
                .policy(lock(""))
                .recipientList(r.constant("clickhouse-lock:other"))
                .process(exchange ->
                        steps.add(exchange.getIn().getHeader(ClickHouseLockHeaders.NAME) + " " + acquired(exchange))));
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("sales true");
    }

    @Test
    void aParallelCompletionRunsOutsideTheLockAndSaysSo() throws Exception {
        CompletableFuture<Void> released = new CompletableFuture<>();
        routes(r -> r.from("direct:in")
                .onCompletion()
                .parallelProcessing()
                .process(exchange -> get(released))
                .process(claim("completion"))
                .end()
                .to(SALES));
        assertThat(send("direct:in").getException()).isNull();
        await().until(() -> !isLocked());
        released.complete(null);
        await().untilAsserted(() -> assertThat(steps).containsExactly("completion false"));
    }

    @Test
    void eachChildsLockEndsWithItThoughTheyShareAUnitOfWork() throws Exception {
        routes(r -> r.from("direct:in")
                .split(r.body())
                .shareUnitOfWork()
                .to(SALES + "?timeout=5s")
                .process(step("child"))
                .end()
                .process(step("parent")));
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("child locked", "child locked", "parent free");
    }

    @Test
    void aChildThatOutlivesASharedUnitOfWorkStillReleases() throws Exception {
        CompletableFuture<Void> parentLeft = new CompletableFuture<>();
        routes(r -> r.from("direct:in")
                .split(r.constant("a"))
                .shareUnitOfWork()
                .parallelProcessing()
                .timeout(300)
                .process(exchange -> parentLeft.join())
                .to(SALES)
                .process(step("child")));
        Exchange parent = get(sendAsync("direct:in"));
        parentLeft.complete(null);
        assertThat(parent.getException()).isNull();
        await().untilAsserted(() -> assertThat(steps).containsExactly("child locked"));
        await().until(() -> !isLocked());
    }

    @Test
    void routesRunWithAllTheirEndpointsMocked() throws Exception {
        routes(r -> {
            r.from("direct:policy")
                    .routeId("policy")
                    .policy(lock(""))
                    .process(step("policy"))
                    .to("log:out");
            r.from("direct:producer").routeId("producer").to(SALES).process(step("producer"));
        });
        AdviceWith.adviceWith(context, "policy", AdviceWithRouteBuilder::mockEndpoints);
        AdviceWith.adviceWith(context, "producer", AdviceWithRouteBuilder::mockEndpoints);
        assertThat(send("direct:policy").getException()).isNull();
        assertThat(send("direct:producer").getException()).isNull();
        assertThat(steps).containsExactly("policy locked", "producer locked");
        assertThat(getMockEndpoint("mock:log:out").getReceivedCounter()).isEqualTo(1);
    }
}
