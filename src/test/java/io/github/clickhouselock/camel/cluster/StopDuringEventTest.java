package io.github.clickhouselock.camel.cluster;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.support.Fixture;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.camel.CamelContext;
import org.apache.camel.Route;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.cluster.CamelClusterEventListener.Leadership;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.impl.cluster.ClusteredRoutePolicy;
import org.apache.camel.support.RoutePolicySupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A context stops while its leader hears of a loss. The fixture does not close it, because a hung stop would hang that too. */
class StopDuringEventTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final CamelContext context = new DefaultCamelContext();
    private final ClickHouseLockClusterService service = new ClickHouseLockClusterService();
    private final LockClient operator = db.client("operator");
    private final CompletableFuture<Void> blocked = new CompletableFuture<>();
    private final CompletableFuture<Void> proceed = new CompletableFuture<>();
    private final AtomicBoolean armed = new AtomicBoolean();
    private final FutureTask<Void> stop = new FutureTask<>(context::stop, null);
    private final Thread stopper = new Thread(stop);

    private void block() {
        blocked.complete(null);
        proceed.join();
    }

    private ClusteredRoutePolicy configure() throws Exception {
        context.addComponent(ClickHouseLockComponent.SCHEME, db.component(db.server.url()));
        service.setLease("3s");
        context.addService(service);
        stopper.setDaemon(true);
        return ClusteredRoutePolicy.forNamespace("etl");
    }

    private void loseTheLead() {
        operator.acquireAsync(db.request("leader:etl"));
        await().until(() -> !operator.status("leader:etl").waiters().isEmpty());
        operator.forceRelease("leader:etl");
        await().until(() -> !service.isLeader("etl"));
    }

    private boolean stopperWaitsIn(String... types) {
        return stopper.getState() == Thread.State.WAITING
                && Arrays.stream(stopper.getStackTrace())
                        .anyMatch(frame -> Arrays.stream(types).anyMatch(frame.getClassName()::endsWith));
    }

    @Test
    void aStopEndsThoughThePolicyIsWaitingForAListenerThatStartsARoute() throws Exception {
        ClusteredRoutePolicy policy = configure();
        RouteBuilder.addRoutes(context, r -> {
            r.from("timer:led?period=1h")
                    .routeId("led")
                    .startupOrder(2)
                    .routePolicy(policy)
                    .log("led");
            r.from("direct:other")
                    .routeId("other")
                    .startupOrder(1)
                    .autoStartup(false)
                    .routePolicy(new RoutePolicySupport() {
                        @Override
                        public void onStart(Route route) {
                            if (armed.get()) {
                                block();
                            }
                        }
                    })
                    .log("other");
        });
        context.start();
        await().until(() -> context.getRouteController().getRouteStatus("led").isStarted());
        armed.set(true);
        service.getView("etl").addEventListener((Leadership) (view, leader) -> {
            try {
                if (!blocked.isDone()) {
                    context.getRouteController().startRoute("other");
                }
            } catch (Exception e) {
                blocked.completeExceptionally(e);
            }
        });
        get(blocked);
        loseTheLead();
        await().until(() -> !policy.isLeader());

        stopper.start();
        await().until(() -> stopperWaitsIn("ClusteredRoutePolicy", "PolicyCalls"));
        proceed.complete(null);

        get(stop);
        assertThat(context.isStopped()).isTrue();
    }

    @Test
    void aLossDuringAGracefulStopReachesOtherListenersAtOnceAndTheStopEnds() throws Exception {
        ClusteredRoutePolicy policy = configure();
        RouteBuilder.addRoutes(
                context,
                r -> r.from("timer:led?delay=0&repeatCount=1")
                        .routePolicy(policy)
                        .process(exchange -> block()));
        context.start();
        get(blocked);
        AtomicBoolean leads = new AtomicBoolean();
        service.getView("etl").addEventListener((Leadership) (view, leader) -> leads.set(leader != null));
        await().untilTrue(leads);
        stopper.start();
        await().until(context::isStopping);

        loseTheLead();

        await().untilFalse(leads);
        assertThat(policy.isLeader()).as("the policy has not been called").isTrue();
        proceed.complete(null);
        get(stop);
    }
}
