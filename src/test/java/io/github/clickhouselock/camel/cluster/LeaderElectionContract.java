package io.github.clickhouselock.camel.cluster;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.support.ChildJvm;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.net.URI;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.camel.CamelContext;
import org.apache.camel.Route;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.cluster.CamelClusterEventListener;
import org.apache.camel.cluster.CamelClusterService;
import org.apache.camel.cluster.CamelClusterView;
import org.apache.camel.impl.DefaultCamelContext;
import org.apache.camel.impl.cluster.ClusteredRoutePolicy;
import org.apache.camel.spi.RoutePolicy;
import org.apache.camel.support.RoutePolicySupport;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

abstract class LeaderElectionContract {
    private static final Duration LEASE = Duration.ofSeconds(3);

    @RegisterExtension
    final Fixture db;

    LeaderElectionContract(Fixture db) {
        this.db = db;
    }

    private static CamelContext node(ClickHouseLockComponent component) throws Exception {
        CamelContext context = new DefaultCamelContext();
        context.addComponent(ClickHouseLockComponent.SCHEME, component);
        ClickHouseLockClusterService service = new ClickHouseLockClusterService();
        service.setLease(LEASE.toString());
        context.addService(service);
        return context;
    }

    @Test
    @Slow
    void threeJvmsUnderMasterNeverHaveTwoLeadersThroughAKillAndACutLink() {
        Map<ChildJvm, FaultProxy> links = new HashMap<>();
        for (int i = 0; i < 3; i++) {
            FaultProxy link = db.proxy();
            String url = db.server
                    .serverUrl(db.database)
                    .replace(
                            URI.create(db.server.url()).getAuthority(),
                            URI.create(link.url()).getAuthority());
            links.put(db.closing(ChildJvm.start(Node.class, List.of(), url, db.table, db.protocol.name())), link);
        }
        links.keySet().forEach(node -> node.awaitLine("started"));
        List<ChildJvm> followers = new ArrayList<>(links.keySet());

        ChildJvm first = nextLeader(followers);
        first.kill();
        ChildJvm second = nextLeader(followers);
        links.get(second).cut();
        ChildJvm third = nextLeader(followers);
        await().until(() -> ticks(third).getCount() > 20);

        assertThat(ticks(first).getMax()).isLessThan(ticks(second).getMin());
        assertThat(ticks(second).getMax()).isLessThan(ticks(third).getMin());
        // A takeover waits for the leader's expiry, and EngineTimingTest bounds the rest.
        List<LockInfo> claims = db.client("observer").list("*");
        Instant now = db.serverTime();
        assertThat(claims)
                .filteredOn(claim -> claim.state() == LockInfo.State.HELD)
                .isNotEmpty()
                .allSatisfy(claim -> assertThat(claim.expiresAt()).isBeforeOrEqualTo(now.plus(LEASE)));
    }

    private static ChildJvm nextLeader(List<ChildJvm> followers) {
        ChildJvm leader = await().until(
                        () -> followers.stream()
                                .filter(node -> ticks(node).getCount() > 0)
                                .findFirst(),
                        Optional::isPresent)
                .orElseThrow();
        followers.remove(leader);
        return leader;
    }

    private static LongSummaryStatistics ticks(ChildJvm node) {
        return node.lines().stream()
                .filter(line -> line.startsWith("tick "))
                .mapToLong(line -> Long.parseLong(line.substring(5)))
                .summaryStatistics();
    }

    @Test
    void aClusteredRoutePolicyStopsACutOffLeadersRouteBeforeItsSuccessorStarts() throws Exception {
        List<String> events = new CopyOnWriteArrayList<>();
        FaultProxy link = db.proxy();
        startClustered("a", link.url(), events);
        await().until(() -> events.contains("a starts"));
        CamelContext b = startClustered("b", db.server.url(), events);
        assertThat(b.hasService(CamelClusterService.class)
                        .getView("etl")
                        .getLeader()
                        .orElseThrow()
                        .getId())
                .isEqualTo("a");
        link.cut();
        await().until(() -> events.contains("b starts"));
        assertThat(events).containsSubsequence("a starts", "a stops", "b starts");
        link.heal();
        b.getRouteController().stopAllRoutes();
        b.hasService(CamelClusterService.class).stopView("etl");
        await().until(() -> Collections.frequency(events, "a starts") == 2);
    }

    private CamelContext startClustered(String name, String url, List<String> events) throws Exception {
        ClickHouseLockComponent component = db.component(url);
        component.setOwner(name);
        CamelContext context = db.closing(node(component));
        RoutePolicy recorder = new RoutePolicySupport() {
            @Override
            public void onStart(Route route) {
                events.add(name + " starts");
            }

            @Override
            public void onStop(Route route) {
                events.add(name + " stops");
            }
        };
        RouteBuilder.addRoutes(
                context,
                r -> r.from("timer:t")
                        .routePolicy(ClusteredRoutePolicy.forNamespace("etl"), recorder)
                        .log("leading"));
        context.start();
        return context;
    }

    @Test
    void stoppingDuringOrFromALeadershipCallbackDoesNotDeadlock() throws Exception {
        CamelContext context = db.closing(node(db.component(db.server.url())));
        context.start();
        CamelClusterService service = context.hasService(CamelClusterService.class);
        CamelClusterView view = service.getView("etl");
        CompletableFuture<Void> inCallback = new CompletableFuture<>();
        CompletableFuture<Void> viewReleased = new CompletableFuture<>();
        CompletableFuture<Void> contextStopped = new CompletableFuture<>();
        CamelClusterEventListener.Leadership listener = (changed, leader) -> {
            if (leader != null && inCallback.complete(null)) {
                viewReleased.join();
                context.stop();
                contextStopped.complete(null);
            }
        };
        view.addEventListener(listener);
        get(inCallback);
        view.removeEventListener(listener);
        service.releaseView(view);
        viewReleased.complete(null);
        get(contextStopped);
        assertThat(view.getLocalMember().isLeader()).isFalse();
    }

    static final class Node {
        public static void main(String[] args) throws Exception {
            ClickHouseLockComponent component = new ClickHouseLockComponent();
            component.setServerUrl(args[0]);
            component.setTable(args[1]);
            component.setProtocol(args[2]);
            try (CamelContext context = node(component)) {
                RouteBuilder.addRoutes(
                        context,
                        r -> r.from("master:etl:timer:t?period=20&delay=0")
                                .process(exchange -> System.out.println("tick " + System.currentTimeMillis())));
                context.start();
                System.out.println("started");
                System.in.read();
            }
        }

        private Node() {}
    }
}
