package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.Fixture;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What every protocol promises, and {@code memory:} too. The exceptions are declared in {@link Promise}, and nowhere else. */
abstract class LockContract {
    @RegisterExtension
    final Fixture db;

    LockContract(Fixture db) {
        this.db = db;
    }

    /** Where the protocol promises no tokens, neither lease may have one. */
    void assertTokenRose(Lease earlier, Lease later) {
        if (Promise.TOKENS.keptBy(db.protocol)) {
            assertThat(later.token().orElseThrow())
                    .isGreaterThan(earlier.token().orElseThrow());
        } else {
            assertThat(earlier.token()).isEmpty();
            assertThat(later.token()).isEmpty();
        }
    }

    @Test
    void aHeldLockIsBusyForOthersAndTheErrorNamesTheHolder() throws Exception {
        LockClient rival = db.client("b");
        try (Lease lease = db.client("node-a").acquire(db.request("sales"))) {
            assertThat(lease.abandoned()).isFalse();
            assertThatThrownBy(() -> rival.acquire(db.request("sales").withTimeout(Duration.ofMillis(300))))
                    .isInstanceOf(LockTimeoutException.class)
                    .hasMessageContaining("held by node-a");
            rival.acquire(db.tryOnce("Sales")).close();
        }
        rival.acquire(db.request("sales")).close();
    }

    @Test
    void contendersInOneClientExcludeEachOther() throws Exception {
        LockClient client = db.client("a");
        Lease first = client.acquire(db.request("sales"));
        CompletableFuture<Lease> second = client.acquireAsync(db.request("sales"));
        assertThatThrownBy(() -> client.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
        assertThat(second).isNotDone();
        first.close();
        assertThat(get(second).isValid()).isTrue();
        assertThat(first.isValid()).isFalse();
    }

    @Test
    void manyClientsCreateTheTableAtOnceAndNeverOverlap() throws Exception {
        AtomicInteger inside = new AtomicInteger();
        List<OptionalLong> tokens = new CopyOnWriteArrayList<>();
        List<CompletableFuture<Integer>> company = new ArrayList<>();
        for (int i = 0; i < 6; i++) {
            LockClient client = db.client("c" + i);
            for (int round = 0; round < 3; round++) {
                company.add(client.acquireAsync(db.request("hot")).thenApply(lease -> {
                    try (lease) {
                        int together = inside.incrementAndGet();
                        tokens.add(lease.token());
                        client.status("hot");
                        inside.decrementAndGet();
                        return together;
                    }
                }));
            }
        }
        for (CompletableFuture<Integer> together : company) {
            assertThat(get(together)).isEqualTo(1);
        }
        if (Promise.TOKENS.keptBy(db.protocol)) {
            assertThat(tokens.stream().map(OptionalLong::getAsLong).toList())
                    .isSorted()
                    .doesNotHaveDuplicates();
        } else {
            assertThat(tokens).hasSameSizeAs(company).allMatch(OptionalLong::isEmpty);
        }
    }

    @Test
    void everyWaiterIsServedAndInOrderWherePromised() throws Exception {
        LockClient holder = db.client("holder");
        Lease lease = holder.acquire(db.request("sales"));
        List<String> served = new CopyOnWriteArrayList<>();
        List<String> arrivals = List.of("w1", "w2", "w3", "w4");
        for (String waiter : arrivals) {
            db.client(waiter).acquireAsync(db.request("sales")).thenAccept(granted -> {
                served.add(waiter);
                granted.close();
            });
            if (Promise.FIFO.keptBy(db.protocol)) {
                await().until(() -> holder.status("sales").waiters().stream()
                        .anyMatch(info -> info.owner().equals(waiter)));
            }
        }
        lease.close();
        await().until(() -> served.size() == arrivals.size());
        assertThat(
                        Promise.FIFO.keptBy(db.protocol)
                                ? served
                                : served.stream().sorted().toList())
                .isEqualTo(arrivals);
    }

    @Test
    void aRenewalByHandMovesTheExpiry() throws Exception {
        LockClient client = db.client("a");
        Lease lease = client.acquire(db.request("sales"));
        for (Runnable renewal : List.<Runnable>of(lease::renew, () -> client.renew("sales", lease.id()))) {
            Instant expiry = db.expiryBeforeRenewal(client, "sales");
            renewal.run();
            assertThat(Fixture.expiry(client, "sales")).isAfter(expiry);
        }
    }

    @Test
    void aForceReleasedHolderIsToldAtItsNextRenewal() throws Exception {
        LockClient operator = db.client("operator");
        Lease lease = db.client("stuck").acquire(db.request("sales"));
        assertThat(operator.forceRelease("sales")).extracting(LockInfo::owner).containsExactly("stuck");
        Lease next = operator.acquire(db.tryOnce("sales"));
        assertTokenRose(lease, next);
        assertThat(next.abandoned()).isEqualTo(Promise.REPORT_AND_INHERIT.keptBy(db.protocol));
        assertThatThrownBy(lease::renew).isInstanceOf(LockLostException.class);
        assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);
        next.renew();
    }

    @Test
    void holdAtLeastKeepsTheLockTakenForEveryoneAndIsNotAbandonment() throws Exception {
        LockClient client = db.client("a");
        LockClient rival = db.client("b");
        client.acquire(db.request("nightly").withHoldAtLeast(Duration.ofMinutes(4)))
                .close();
        for (LockClient contender : List.of(client, rival, client)) {
            assertThatThrownBy(() -> contender.acquire(db.tryOnce("nightly"))).isInstanceOf(LockTimeoutException.class);
        }
        client.acquire(db.request("short").withHoldAtLeast(Duration.ofMillis(400)))
                .close();
        assertThat(rival.acquire(db.request("short")).abandoned()).isFalse();
        assertThat(rival.cleanup("*")).isEmpty();
        rival.forceRelease("nightly");
        assertThat(rival.acquire(db.request("nightly")).abandoned()).isFalse();
    }

    @Test
    void holdAtMostFreesTheLockFromAStuckHolder() throws Exception {
        Lease stuck = db.client("a").acquire(db.brief("sales").withHoldAtMost(Duration.ofMillis(300)));
        assertThat(db.client("b").acquire(db.request("sales")).abandoned()).isTrue();
        assertThat(stuck.loss().orElseThrow()).hasMessageContaining("holdAtMost");
    }

    @Test
    void aDetachedHoldIsRenewedAndReleasedByIdFromAnotherClient() throws Exception {
        LockClient first = db.client("a");
        Lease lease = first.acquire(db.request("sales").withReleaseOnClose(false));
        lease.close();
        assertThatThrownBy(() -> first.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
        LockClient other = db.client("b");
        Instant expiry = db.expiryBeforeRenewal(other, "sales");
        other.renew("sales", lease.id());
        assertThat(Fixture.expiry(other, "sales")).isAfter(expiry);
        other.release("sales", lease.id());
        assertThatThrownBy(() -> other.renew("sales", lease.id())).isInstanceOf(LockLostException.class);
        Lease next = other.acquire(db.request("sales"));
        assertThat(next.abandoned()).isFalse();
        assertTokenRose(lease, next);
    }

    @Test
    void aHoldThatItsClientRenewsCannotBeEndedByIdFromAnother() throws Exception {
        Lease lease = db.client("a").acquire(db.request("sales"));
        assertThatThrownBy(() -> db.client("b").release("sales", lease.id()))
                .isInstanceOf(LockLostException.class)
                .hasMessageContaining("releaseOnCompletion=false");
        lease.renew();
    }

    @Test
    void cancellingAndClosingWithdrawWaiters() throws Exception {
        LockClient holder = db.client("holder");
        Lease lease = holder.acquire(db.request("sales"));
        LockClient closing = db.client("closing");
        CompletableFuture<Lease> cancelled = db.client("cancelling").acquireAsync(db.request("sales"));
        CompletableFuture<Lease> closed = closing.acquireAsync(db.request("sales"));
        await().until(() -> holder.status("sales").waiters().size() == (Promise.FIFO.keptBy(db.protocol) ? 2 : 0));
        cancelled.cancel(false);
        closing.close();
        assertThatThrownBy(() -> get(closed)).isInstanceOf(CancellationException.class);
        assertThat(holder.list("*")).extracting(LockInfo::owner).doesNotContain("closing");
        lease.close();
        await().until(() -> holder.list("*").isEmpty());
    }

    @Test
    void sharingIsOfferedOrRefusedWithTheReason() throws Exception {
        LockClient client = db.client("a");
        for (LockRequest request : List.of(
                db.request("a").withMode(LockMode.SHARED), db.request("b").withPermits(2))) {
            if (Promise.SHARING_AND_GUARDS.keptBy(db.protocol)) {
                client.acquire(request).close();
            } else {
                assertThatThrownBy(() -> client.acquire(request)).hasMessageContaining("Meltano");
            }
        }
    }

    @Test
    void namesRoundTripExactly() throws Exception {
        List<String> names = List.of(
                "it's \\ \"x\" `y`",
                "'); DROP TABLE x; --",
                "a?b{c:String}/*d*/ #e",
                "line\nbreak\t\0|,",
                " pad ",
                "pad",
                "ünï😀",
                "%41+_",
                "é".repeat(512),
                "x' FORMAT JSON");
        LockClient client = db.client("o'wner\n|é");
        for (String name : names) {
            client.acquire(db.tryOnce(name)).renew();
            assertThat(client.list(name)).extracting(LockInfo::name).containsExactly(name);
        }
        assertThat(client.list("*")).extracting(LockInfo::name).containsExactlyInAnyOrderElementsOf(names);
        assertThat(client.list("*")).extracting(LockInfo::owner).containsOnly("o'wner\n|é");
    }
}
