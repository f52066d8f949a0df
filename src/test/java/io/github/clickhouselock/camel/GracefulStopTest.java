package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Fixture.get;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import org.apache.camel.Exchange;
import org.apache.camel.support.SynchronizationAdapter;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A stop finishes what the node can finish alone, and does not wait for other nodes. */
class GracefulStopTest extends RouteTest {
    private final CompletableFuture<Void> proceed = new CompletableFuture<>();

    @ParameterizedTest
    @ValueSource(strings = {"route", "context"})
    void theNodesOwnBacklogFinishesWhileAWaiterForAnotherNodeIsCancelled(String stopped) throws Exception {
        CompletableFuture<Exception> cancelled = new CompletableFuture<>();
        routes(r -> r.from("seda:in?pollTimeout=50")
                .routeId("in")
                .process(exchange -> exchange.getExchangeExtension().addOnCompletion(new SynchronizationAdapter() {
                    @Override
                    public void onFailure(Exchange failed) {
                        cancelled.complete(failed.getException());
                    }
                }))
                .policy(lock("?key=${body}&timeout=1h"))
                .process(exchange -> get(proceed))
                .process(exchange -> steps.add(exchange.getIn().getBody(String.class))));
        Lease blocker = rival.acquire(db.request("sales:theirs"));
        for (int i = 0; i < 15; i++) {
            template.sendBody("seda:in", "ours");
        }
        template.sendBody("seda:in", "theirs");
        awaitWaiter("sales:theirs");
        Future<?> stop = inBackground(() -> {
            if (stopped.equals("route")) {
                context.getRouteController().stopRoute("in");
            } else {
                context.stop();
            }
            return null;
        });
        assertThat(get(cancelled)).isInstanceOf(RejectedExecutionException.class);
        proceed.complete(null);
        get(stop);
        assertThat(steps).hasSize(15).containsOnly("ours");
        blocker.close();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anExchangeThatReachesABusyLockDuringTheStopIsCancelled(boolean synchronous) throws Exception {
        routes(r -> r.from("direct:in")
                .routeId("in")
                .filter(r.body().isEqualTo("late"))
                .process(exchange -> get(proceed))
                .end()
                .policy(lock("?timeout=1h&synchronous=" + synchronous))
                .process(step("inside")));
        Lease blocker = rival.acquire(db.request("sales"));
        CompletableFuture<Exchange> late =
                template.asyncSend("direct:in", exchange -> exchange.getIn().setBody("late"));
        CompletableFuture<Exchange> early = sendAsync("direct:in");
        awaitWaiter("sales");
        await().until(() -> context.getInflightRepository().size("in") == 2);
        Future<Boolean> stop = inBackground(() -> context.getRouteController().stopRoute("in", 60, SECONDS, true));
        assertThat(get(early).getException()).isInstanceOf(RejectedExecutionException.class);
        proceed.complete(null);
        assertThat(get(late).getException()).isInstanceOf(RejectedExecutionException.class);
        assertThat(get(stop)).isTrue();
        assertThat(steps).isEmpty();
        blocker.close();
    }

    @Test
    void stoppingARouteInTheMiddleOfACallChainCancelsTheWaiter() throws Exception {
        routes(r -> {
            r.from("direct:in").to("direct:middle");
            r.from("direct:middle").routeId("middle").to("direct:locked");
            r.from("direct:locked").policy(lock("?timeout=1h")).process(step("inside"));
        });
        Lease blocker = rival.acquire(db.request("sales"));
        CompletableFuture<Exchange> waiter = sendAsync("direct:in");
        awaitWaiter("sales");
        assertThat(context.getRouteController().stopRoute("middle", 10, SECONDS, true))
                .isTrue();
        assertThat(get(waiter).getException()).isInstanceOf(RejectedExecutionException.class);
        blocker.close();
    }

    @Test
    void suspendingCancelsAWaiterAndAResumedRouteWaitsAgain() throws Exception {
        routes(r ->
                r.from("direct:in").routeId("in").policy(lock("?timeout=1h")).process(step("inside")));
        Lease blocker = rival.acquire(db.request("sales"));
        CompletableFuture<Exchange> waiter = sendAsync("direct:in");
        awaitWaiter("sales");
        get(inBackground(() -> {
            context.getRouteController().suspendRoute("in", 60, SECONDS);
            return null;
        }));
        assertThat(get(waiter).getException()).isInstanceOf(RejectedExecutionException.class);
        await().until(() -> rival.status("sales").waiters().isEmpty());
        context.getRouteController().resumeRoute("in");
        assertWaitsBehind(blocker);
    }

    @Test
    void aRouteWaitsAgainAfterAnAbortedStop() throws Exception {
        routes(r -> r.from("direct:in")
                .routeId("in")
                .choice()
                .when(r.body().isEqualTo("slow"))
                .process(exchange -> get(proceed))
                .otherwise()
                .policy(lock("?timeout=1h"))
                .process(step("inside")));
        CompletableFuture<Exchange> slow =
                template.asyncSend("direct:in", exchange -> exchange.getIn().setBody("slow"));
        await().until(() -> context.getInflightRepository().size("in") == 1);
        assertThat(context.getRouteController().stopRoute("in", 1, SECONDS, true))
                .isFalse();
        proceed.complete(null);
        get(slow);
        assertWaitsBehind(rival.acquire(db.request("sales")));
    }

    private void assertWaitsBehind(Lease blocker) throws Exception {
        CompletableFuture<Exchange> waiter = sendAsync("direct:in");
        awaitWaiter("sales");
        blocker.close();
        assertThat(get(waiter).getException()).isNull();
        assertThat(steps).containsExactly("inside locked");
    }

    private void awaitWaiter(String name) {
        await().until(() -> !rival.status(name).waiters().isEmpty());
    }

    private static <T> Future<T> inBackground(Callable<T> action) {
        FutureTask<T> task = new FutureTask<>(action);
        new Thread(task).start();
        return task;
    }
}
