package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Statements;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Several locks at once: all or none, with one timeout, in any order. */
class AcquireAllTest {
    private static final Duration HOUR = Duration.ofHours(1);

    @RegisterExtension
    final Fixture queue = new Fixture(Protocol.QUEUE);

    @RegisterExtension
    final Fixture keeper = new Fixture(Protocol.KEEPER);

    @RegisterExtension
    final Fixture classic = new Fixture(Protocol.CLASSIC);

    private Fixture under(Protocol protocol) {
        return switch (protocol) {
            case QUEUE -> queue;
            case KEEPER -> keeper;
            case CLASSIC -> classic;
        };
    }

    private static List<LockRequest> requests(Fixture db, String... names) {
        return Stream.of(names)
                .map(name -> db.request(name).withHoldAtLeast(Duration.ofMinutes(2)))
                .toList();
    }

    private static List<LockRequest> many(Fixture db, int count) {
        return IntStream.range(0, count).mapToObj(i -> db.request("n" + i)).toList();
    }

    private static void awaitOnly(LockClient observer, String... names) {
        await().untilAsserted(() ->
                assertThat(observer.list("*")).extracting(LockInfo::name).containsExactlyInAnyOrder(names));
    }

    @ParameterizedTest
    @EnumSource
    void theShortestTimeoutEndsTheWaitAndLeavesNothingHeldOrCooling(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient rival = db.client("rival");
        rival.acquire(db.request("b"));
        LockClient client = db.client("group");
        client.check();
        for (Duration timeout : List.of(Duration.ZERO, Duration.ofSeconds(1))) {
            CompletableFuture<LeaseGroup> group = client.acquireAllAsync(List.of(
                    db.request("c").withTimeout(timeout).withHoldAtLeast(Duration.ofMinutes(2)),
                    db.request("b").withTimeout(HOUR),
                    db.request("a").withTimeout(HOUR).withHoldAtLeast(Duration.ofMinutes(2))));
            assertThatThrownBy(() -> get(group))
                    .hasCauseInstanceOf(LockTimeoutException.class)
                    .hasMessageContaining("rival");
            awaitOnly(rival, "b");
        }
    }

    @ParameterizedTest
    @EnumSource
    void oppositeOrdersTakeTurns(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        AtomicInteger inside = new AtomicInteger();
        List<FutureTask<Void>> nodes = Stream.of(List.of("a", "b", "c"), List.of("c", "b", "a"), List.of("c", "b"))
                .map(names -> new FutureTask<Void>(() -> {
                    LockClient client = db.client("node " + names);
                    for (int turn = 0; turn < 2; turn++) {
                        try (LeaseGroup group = client.acquireAll(
                                names.stream().map(db::request).toList())) {
                            assertThat(inside.incrementAndGet()).isOne();
                            group.lease("b").renew();
                            inside.decrementAndGet();
                        }
                    }
                    return null;
                }))
                .toList();
        nodes.forEach(node -> new Thread(node).start());
        for (FutureTask<Void> node : nodes) {
            get(node);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void whileItWaitsItHoldsOnlyEarlierNamesAndItsHoldTimesStartWithTheLast(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient rival = db.client("rival");
        Lease b = rival.acquire(db.request("b"));
        CompletableFuture<LeaseGroup> waiting = db.client("group").acquireAllAsync(requests(db, "c", "b", "a", "a"));
        await().until(() -> !rival.status("b").waiters().isEmpty());
        rival.acquire(db.request("c")).close();
        b.close();
        try (LeaseGroup group = get(waiting)) {
            assertThat(group.leases()).extracting(Lease::name).containsExactly("a", "b", "c");
            assertThat(group.lease("b").token().getAsLong())
                    .isGreaterThan(b.token().getAsLong());
            group.leases().forEach(lease -> db.server.query("SELECT " + lease.guard()));
        }
        await().untilAsserted(() -> assertThat(rival.list("*"))
                .extracting(LockInfo::state)
                .hasSize(3)
                .containsOnly(LockInfo.State.COOLING));
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aLossOfOneIsALossOfAll(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LeaseGroup group = db.client("group").acquireAll(requests(db, "a", "b"));
        CompletableFuture<LockLostException> loss = new CompletableFuture<>();
        group.lease("a").onLost(loss::complete);
        LockClient next = db.client("next");
        next.forceRelease("b");
        assertThatThrownBy(group.lease("b")::renew).isInstanceOf(LockLostException.class);
        assertThat(group.isValid()).isFalse();
        assertThat(get(loss)).hasMessageContaining("taken together");
        assertThatThrownBy(group::close).isInstanceOf(LockLostException.class);
        assertThat(next.acquireAll(requests(db, "a", "b")).leases()).allMatch(Lease::abandoned);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aLockThatIsLostDuringTheWaitFailsTheGroup(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient rival = db.client("rival");
        Lease b = rival.acquire(db.request("b"));
        LockClient client = db.client("group");
        CompletableFuture<LeaseGroup> waiting = client.acquireAllAsync(requests(db, "a", "b"));
        await().until(() -> !rival.status("b").waiters().isEmpty());
        String id = client.forceRelease("a").get(0).id();
        assertThatThrownBy(() -> client.renew("a", id)).isInstanceOf(LockLostException.class);
        b.close();
        assertThatThrownBy(() -> get(waiting)).hasMessageContaining("was lost while");
        assertThat(rival.status("b").holders()).isEmpty();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void cancellingInterruptingAndClosingLeaveNothingHeld(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient rival = db.client("rival");
        rival.acquire(db.request("b"));
        LockClient client = db.client("group");
        List<LockRequest> requests = requests(db, "a", "b", "c");

        CompletableFuture<LeaseGroup> cancelled = client.acquireAllAsync(requests);
        await().until(() -> !rival.status("b").waiters().isEmpty());
        cancelled.cancel(false);
        awaitOnly(rival, "b");

        FutureTask<LeaseGroup> interrupted = new FutureTask<>(() -> client.acquireAll(requests));
        Thread thread = new Thread(interrupted);
        thread.start();
        await().until(() -> !rival.status("b").waiters().isEmpty());
        thread.interrupt();
        assertThatThrownBy(() -> get(interrupted)).hasCauseInstanceOf(InterruptedException.class);
        awaitOnly(rival, "b");

        CompletableFuture<LeaseGroup> closed = client.acquireAllAsync(requests);
        await().until(() -> !rival.status("b").waiters().isEmpty());
        client.close();
        await().until(closed::isCancelled);
        awaitOnly(rival, "b");
    }

    @Test
    void theNamesBehindABusyOneShareTheirStatements() throws Exception {
        LockClient rival = queue.client("rival");
        Lease first = rival.acquire(queue.request("n0"));
        FaultProxy proxy = queue.proxy();
        CompletableFuture<LeaseGroup> waiting = queue.client("group", proxy).acquireAllAsync(many(queue, 100));
        awaitOnly(rival, "n0", "n0");
        await().until(() -> !rival.status("n0").waiters().isEmpty());
        proxy.clearStatements();
        first.close();
        try (LeaseGroup group = get(waiting)) {
            assertThat(group.leases()).hasSize(100);
            assertThat(proxy.statements().stream().filter(Statements.INSERT).count())
                    .isLessThan(50);
        }
    }

    @Test
    void badRequestsAreRefused() throws Exception {
        LockClient client = queue.client("a");
        for (int count : List.of(0, 101)) {
            assertThatThrownBy(() -> client.acquireAll(many(queue, count)))
                    .isInstanceOf(IllegalArgumentException.class)
                    .hasMessageContaining("1 to 100");
        }
        assertThatThrownBy(() -> client.acquireAll(
                        List.of(queue.request("a"), queue.request("a").withMode(LockMode.SHARED))))
                .hasMessageContaining("asked for twice");
        try (LeaseGroup group = client.acquireAll(many(queue, 1))) {
            assertThatThrownBy(() -> group.lease("other")).hasMessageContaining("has no lock");
        }
    }
}
