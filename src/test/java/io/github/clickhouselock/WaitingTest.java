package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static io.github.clickhouselock.support.Statements.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What a request that meets other holders is told, and what it gets in the end. */
class WaitingTest {
    private Fixture db;

    @RegisterExtension
    final AfterEachCallback closing = context -> db.afterEach(context);

    /** The other protocols have a simulated table, so {@code DistantWaitersTest} checks them on virtual time. */
    @Test
    void localWaitersFarFromAClassicTableAreAllToldThatTheLockIsBusy() throws Exception {
        db = new Fixture(Protocol.CLASSIC);
        db.client("holder").acquire(db.request("sales"));
        FaultProxy proxy = db.proxy();
        LockClient distant = db.client("distant", proxy);
        proxy.rewrite(sql -> {
            LockSupport.parkNanos(Duration.ofMillis(200).toNanos());
            return sql;
        });
        // No timeout starts before the client has its first answer, however long that takes.
        CompletableFuture<Lease> scout = distant.acquireAsync(db.request("sales"));
        await().until(() -> proxy.statements().stream().filter(READ).count() >= 2);
        // Most run out of time after the first has given up, and before its successor has heard from the server.
        List<CompletableFuture<Lease>> waits = IntStream.range(0, 20)
                .mapToObj(i -> distant.acquireAsync(db.request("sales").withTimeout(Duration.ofMillis(1000 + 30L * i))))
                .toList();
        scout.cancel(false);
        for (CompletableFuture<Lease> wait : waits) {
            assertThatThrownBy(() -> get(wait)).cause().isInstanceOf(LockTimeoutException.class);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aLockGrantedFromBehindAnotherHolderHasItsFullLease(Protocol protocol) throws Exception {
        db = new Fixture(protocol);
        ExecutorService threads = Executors.newCachedThreadPool();
        db.closing(threads::shutdownNow);
        LockClient first = db.client("first");
        Lease ahead = first.acquire(db.request("sales"));
        List<Future<?>> turns = Stream.of("a", "b", "c")
                .map(db::client)
                .<Future<?>>map(client -> threads.submit(() -> takeTurns(client)))
                .toList();
        await().until(() -> first.status("sales").waiters().size() == turns.size());
        ahead.close();
        for (Future<?> turn : turns) {
            get(turn);
        }
    }

    private Void takeTurns(LockClient client) throws InterruptedException {
        for (int turn = 0; turn < 6; turn++) {
            try (Lease lease = client.acquire(db.request("sales").withLease(Duration.ofMinutes(5)))) {
                assertThat(lease.remaining()).isGreaterThan(Duration.ofMinutes(4));
                assertThat(client.status("sales").holders())
                        .filteredOn(claim -> claim.id().equals(lease.id()))
                        .singleElement()
                        .matches(
                                claim -> claim.expiresAt().isAfter(claim.since().plusSeconds(240)));
            }
        }
        return null;
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void anExclusiveRequestBehindItsOwnClientsSharersIsNotOvertaken(Protocol protocol) throws Exception {
        db = new Fixture(protocol);
        LockRequest shared = db.request("sales").withMode(LockMode.SHARED);
        LockClient node = db.client("node");
        LockClient other = db.client("other");
        List<Lease> inside = List.of(node.acquire(shared), node.acquire(shared));
        CompletableFuture<Lease> swap = node.acquireAsync(db.request("sales"));
        await().until(() -> other.status("sales").waiters().size() == 1);
        CompletableFuture<Lease> late = other.acquireAsync(shared);
        await().until(() -> other.status("sales").waiters().size() == 2);
        for (Lease lease : inside) {
            lease.renew();
            assertThat(swap).isNotDone();
            lease.close();
        }
        Lease exclusive = get(swap);
        assertThat(late).isNotDone();
        exclusive.close();
        assertThat(get(late).token().getAsLong())
                .isGreaterThan(exclusive.token().getAsLong());
    }

    @ParameterizedTest
    @EnumSource(Protocol.class)
    void tryAcquireIsEmptyWhileBusyAndWaitsOnlyIfGivenATimeout(Protocol protocol) throws Exception {
        db = new Fixture(protocol);
        FaultProxy proxy = db.proxy();
        LockClient rival = db.client("rival", proxy);
        Lease held = db.client("holder").tryAcquire(db.request("sales")).orElseThrow();
        assertThat(rival.tryAcquire(LockRequest.of("sales"))).isEmpty();
        assertThat(proxy.statements().stream().filter(READ)).hasSizeLessThan(4);
        assertThat(rival.tryAcquire(db.request("sales").withTimeout(Duration.ofMillis(100))))
                .isEmpty();

        ExecutorService thread = Executors.newSingleThreadExecutor();
        db.closing(thread::shutdownNow);
        proxy.clearStatements();
        Future<Lease> patient =
                thread.submit(() -> rival.tryAcquire(db.request("sales")).orElseThrow());
        await().until(() -> proxy.statements().stream().filter(READ).count() >= 4);
        held.close();
        get(patient).close();

        proxy.cut();
        assertThatThrownBy(() -> rival.tryAcquire(LockRequest.of("sales"))).isInstanceOf(LockStoreException.class);
    }
}
