package io.github.clickhouselock.camel.cluster;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.cluster.CamelClusterEventListener.Leadership;
import org.apache.camel.cluster.CamelClusterView;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.impl.cluster.ClusteredRoutePolicy;
import org.apache.camel.model.RouteDefinition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** When a leader lets go of the lock. A plain client stands in for its successor. */
class HandoverTest {
    private static final String LOCK = "leader:etl";
    private static final Duration QUIET = Duration.ofMillis(400);

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final CamelContext context = db.closing(new DefaultCamelContext());
    private final ClickHouseLockClusterService service = new ClickHouseLockClusterService();
    private final CompletableFuture<Void> working = new CompletableFuture<>();
    private final CompletableFuture<Void> finish = new CompletableFuture<>();

    @AfterEach
    void unblock() {
        finish.complete(null);
    }

    private void configure(String url, String lease) throws Exception {
        context.addComponent(ClickHouseLockComponent.SCHEME, db.component(url));
        service.setLease(lease);
        context.addService(service);
    }

    private void work(Exchange exchange) {
        working.complete(null);
        finish.join();
    }

    private Future<Lease> successor() {
        LockClient rival = db.client("successor");
        CompletableFuture<Lease> lead = rival.acquireAsync(db.request(LOCK));
        await().until(() -> lead.isDone() || !rival.status(LOCK).waiters().isEmpty());
        return lead;
    }

    /** Returns once the stop has ended or is waiting for something, so that what follows cannot overtake it. */
    private Future<?> stop(String what) {
        var stopping = new FutureTask<>(() -> {
            switch (what) {
                case "context" -> context.stop();
                case "route" -> context.getRouteController().stopRoute("led");
                case "view" -> service.stopView("etl");
                default -> throw new IllegalArgumentException(what);
            }
            return what;
        });
        Thread stopper = new Thread(stopping);
        stopper.start();
        await().until(() -> stopping.isDone()
                || stopper.getState() == Thread.State.WAITING
                || stopper.getState() == Thread.State.TIMED_WAITING);
        return stopping;
    }

    @ParameterizedTest
    @CsvSource({
        "master, direct, context",
        "master, threads, context",
        "master, seda, context",
        "master, threads, route",
        "master, wireTap, route",
        "master, threads, view",
        "policy, threads, context",
        "policy, threads, view"
    })
    void aStoppedLeaderKeepsTheLockUntilItsExchangeEnds(String election, String hop, String stopped) throws Exception {
        configure(db.server.url(), "1m");
        AtomicBoolean completed = new AtomicBoolean();
        RouteBuilder.addRoutes(context, r -> {
            String timer = "timer:t?delay=0&repeatCount=1";
            RouteDefinition led = election.equals("master")
                    ? r.from("master:etl:" + timer)
                    : r.from(timer).routePolicy(ClusteredRoutePolicy.forNamespace("etl"));
            led.routeId("led");
            switch (hop) {
                case "threads" -> led.threads(1).to("direct:work");
                case "wireTap" -> led.wireTap("direct:work");
                default -> led.to(hop + ":work");
            }
            led.process(exchange -> completed.set(true));
            r.from(hop.equals("seda") ? "seda:work?pollTimeout=50" : "direct:work")
                    .process(this::work);
        });
        context.start();
        get(working);
        LockClient observer = db.client("observer");
        String leader = observer.status(LOCK).holders().get(0).id();
        Future<Lease> successor = successor();

        Future<?> stopping = stop(stopped);
        // A view that is stopped this soon after the election lingers for up to a second anyway.
        await().during(election.equals("master") && stopped.equals("view") ? QUIET.plusSeconds(1) : QUIET)
                .until(() -> !successor.isDone());
        // The table shows an early release at once, whereas the successor learns of it only at its next look.
        assertThat(observer.status(LOCK).holders()).extracting(LockInfo::id).containsExactly(leader);
        finish.complete(null);

        try (Lease lead = get(successor)) {
            assertThat(lead.abandoned()).isFalse();
            if (election.equals("policy")) {
                assertThat(completed).isTrue();
            }
        }
        get(stopping);
    }

    @Test
    void theShutdownTimeoutEndsTheWaitForAnExchange() throws Exception {
        configure(db.server.url(), "1m");
        context.getShutdownStrategy().setTimeout(1);
        RouteBuilder.addRoutes(
                context,
                r -> r.from("master:etl:timer:t?delay=0&repeatCount=1")
                        .threads(1)
                        .process(this::work));
        context.start();
        get(working);
        Future<Lease> successor = successor();

        get(stop("view"));

        try (Lease lead = get(successor)) {
            assertThat(lead.abandoned()).isFalse();
        }
    }

    @Test
    void aMasterRouteWhoseViewStopsBeforeItsConsumerStartsDoesNotRunBesideTheSuccessor() throws Exception {
        configure(db.server.url(), "1m");
        AtomicInteger ticks = new AtomicInteger();
        RouteBuilder.addRoutes(
                context, r -> r.from("master:etl:timer:t?delay=0&period=10").process(e -> ticks.incrementAndGet()));
        context.start();
        await().during(Duration.ofMillis(100)).until(() -> service.isLeader("etl"));

        get(stop("view"));

        try (Lease lead = get(successor())) {
            int before = ticks.get();
            await().during(Duration.ofMillis(1500)).until(() -> ticks.get() == before && lead.isValid());
        }
    }

    @Test
    void aStoppingContextReleasesTheLockOfAViewThatNobodyReleasedDespiteABlockedListener() throws Exception {
        configure(db.server.url(), "1m");
        context.start();
        service.getView("etl").addEventListener((Leadership) (view, leader) -> {
            if (leader != null) {
                working.complete(null);
                finish.join();
            }
        });
        get(working);
        Future<Lease> successor = successor();

        get(stop("context"));

        try (Lease lead = get(successor)) {
            assertThat(lead.abandoned()).isFalse();
        }
    }

    @Test
    void listenersThatThrowOrBlockKeepNobodyFromSteppingDownOrLeadingAgain() throws Exception {
        FaultProxy link = db.proxy();
        configure(link.url(), "3s");
        context.start();
        CamelClusterView view = service.getView("etl");
        AtomicBoolean leads = new AtomicBoolean();
        AtomicBoolean thrown = new AtomicBoolean();
        view.addEventListener((Leadership) (changed, leader) -> {
            if (leader != null) {
                working.complete(null);
                finish.join();
            }
        });
        get(working);

        PrintStream stderr = System.err;
        var log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, StandardCharsets.UTF_8));
        try {
            view.addEventListener((Leadership) (changed, leader) -> {
                leads.set(leader != null);
                if (thrown.compareAndSet(false, true)) {
                    throw new NoClassDefFoundError("from the listener");
                }
            });
            await().untilAsserted(() -> assertThat(log.toString(StandardCharsets.UTF_8))
                    .contains("A leadership listener", "NoClassDefFoundError: from the listener"));
        } finally {
            System.setErr(stderr);
        }
        assertThat(leads).isTrue();

        link.cut();
        try (Lease lead = get(successor())) {
            assertThat(lead.abandoned()).isTrue();
            assertThat(leads).isFalse();
            assertThat(view.getLocalMember().isLeader()).isFalse();
        }
        link.heal();
        await().untilTrue(leads);
    }
}
