package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static io.github.clickhouselock.support.Statements.READ;
import static io.github.clickhouselock.support.Statements.writes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Statements;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One test for each failure that a rule of the {@code queue} protocol answers. */
class QueueFailuresTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final FaultProxy proxy = db.proxy();

    @Test
    void anUncontendedCycleIsThreeStatementsAndNoMutation() throws Exception {
        db.client("a", proxy).acquire(db.request("sales")).close();
        assertThat(proxy.statements()).map(sql -> sql.substring(0, 6)).containsExactly("INSERT", "SELECT", "INSERT");
    }

    @Test
    void theOlderClaimWaitsForAYoungerOneThatEnteredUnseen() throws Exception {
        LockClient slow = db.client("slow", proxy);
        Lease inside = db.client("fast").acquire(db.request("sales"));
        backdateNextClaim();
        assertThatThrownBy(() -> slow.acquire(db.request("sales").withTimeout(Duration.ofMillis(300))))
                .isInstanceOf(LockTimeoutException.class);
        inside.renew();
    }

    @Test
    void ofTwoTriesThatSeeEachOtherExactlyTheOlderWins() throws Exception {
        FaultProxy second = db.proxy();
        LockClient a = db.client("a", proxy);
        LockClient b = db.client("b", second);
        Gate readOfA = proxy.holdRequest(READ);
        CompletableFuture<Lease> older = a.acquireAsync(db.tryOnce("tick"));
        readOfA.awaitArrival();
        Gate withdrawalOfB = second.holdRequest(writes("released"));
        assertThatThrownBy(() -> b.acquire(db.tryOnce("tick"))).isInstanceOf(LockTimeoutException.class);
        Gate secondReadOfA = proxy.holdRequest(READ);
        readOfA.open();
        secondReadOfA.awaitArrival();
        assertThat(older).isNotDone();
        withdrawalOfB.open();
        secondReadOfA.open();
        assertThat(get(older).isValid()).isTrue();
    }

    @Test
    void aClockReadAfterTheRowsNeitherAdmitsARivalNorReaps() throws Exception {
        Lease holder = db.client("holder").acquire(db.request("sales"));
        LockClient rival = db.client("rival", proxy);
        proxy.rewrite(sql -> READ.test(sql) ? sql.replace("now64(6)", "addHours(now64(6), 1)") : sql);
        assertThatThrownBy(() -> rival.acquire(db.request("sales").withTimeout(Duration.ofMillis(300))))
                .isInstanceOf(LockTimeoutException.class);
        assertThat(rival.cleanup("*")).isEmpty();
        holder.renew();
    }

    @Test
    void aLateTombstoneForAnOldClaimDoesNotHideTheNewOne() throws Exception {
        LockClient holder = db.client("holder");
        LockClient operator = db.client("operator", proxy);
        Lease old = holder.acquire(db.request("sales"));
        Gate tombstone = proxy.holdRequest(writes("forced"));
        CompletableFuture<?> forced = CompletableFuture.runAsync(() -> operator.forceRelease("sales"));
        tombstone.awaitArrival();
        old.close();
        Lease current = holder.acquire(db.request("sales"));
        tombstone.open();
        get(forced);
        assertThatThrownBy(() -> operator.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
        current.renew();
    }

    @Test
    void noVersionIsSentTwiceAfterALostReply() throws Exception {
        LockClient client = db.client("a", proxy);
        proxy.dropReply(writes("claimed"));
        Lease lease = client.acquire(db.request("sales"));
        proxy.dropReply(writes("held"));
        assertThatThrownBy(lease::renew).isInstanceOf(LockStoreException.class);
        lease.renew();
        assertThat(proxy.statements().stream().filter(Statements.INSERT))
                .hasSizeGreaterThanOrEqualTo(4)
                .doesNotHaveDuplicates();
    }

    @Test
    void aClaimThatLandsAfterItsWithdrawalBlocksNobody() throws Exception {
        LockClient client = db.client("a", proxy);
        Gate claim = proxy.holdRequest(writes("claimed"));
        Gate withdrawal = proxy.holdReply(writes("released"));
        CompletableFuture<Lease> wait = client.acquireAsync(db.request("sales"));
        claim.awaitArrival();
        wait.cancel(false);
        withdrawal.awaitDone();
        withdrawal.open();
        claim.open();
        claim.awaitDone();
        assertThat(db.client("b").acquire(db.tryOnce("sales")).abandoned()).isFalse();
    }

    @Test
    void aSlowClaimGetsAHigherTokenThoughTheLastHoldersSlotWasOverwritten() throws Exception {
        FaultProxy second = db.proxy();
        LockClient previous = db.client("previous", second);
        Lease first = previous.acquire(db.request("sales"));
        first.close();
        Gate verify = second.holdRequest(READ);
        CompletableFuture<Lease> again = previous.acquireAsync(db.request("sales"));
        verify.awaitArrival();
        again.cancel(false);
        verify.open();
        await().until(() -> previous.list("*").isEmpty());
        assertSlowClaimGetsMoreThan(first);
    }

    @Test
    void aSlowClaimGetsAHigherTokenThanAReapedHolder() throws Exception {
        Lease dead = db.abandon("sales", "dead");
        LockClient janitor = db.client("janitor");
        await().until(() -> !janitor.cleanup("*").isEmpty());
        assertSlowClaimGetsMoreThan(dead);
    }

    private void assertSlowClaimGetsMoreThan(Lease earlier) throws InterruptedException {
        LockClient slow = db.client("slow", proxy);
        backdateNextClaim();
        assertThat(slow.acquire(db.request("sales")).token().getAsLong())
                .isGreaterThan(earlier.token().getAsLong());
    }

    /** As if the server had stamped it a minute before it became visible. */
    private void backdateNextClaim() {
        AtomicBoolean done = new AtomicBoolean();
        proxy.rewrite(sql -> writes("claimed").test(sql) && done.compareAndSet(false, true)
                ? sql.replace("behind)", "behind, locked_at)").replaceFirst("\\)$", ", now64(6) - 60)")
                : sql);
    }

    @Test
    void aRenewalThatIsAcknowledgedButNotWrittenDoesNotCount() throws Exception {
        Lease lease = db.client("a", proxy).acquire(db.request("sales"));
        proxy.swallow(writes("held"));
        assertThatThrownBy(lease::renew).isInstanceOf(LockStoreException.class).hasMessageContaining("acknowledged");
    }

    @Test
    void aLateRenewalDoesNotReviveADetachedHoldBesideItsSuccessor() throws Exception {
        LockClient client = db.client("a", proxy);
        Lease detached = client.acquire(db.brief("sales").withReleaseOnClose(false));
        Gate lastRenewal = proxy.holdRequest(writes("held"));
        detached.closeAsync();
        lastRenewal.awaitArrival();
        Lease successor = db.client("b").acquire(db.request("sales"));
        lastRenewal.open();
        lastRenewal.awaitDone();
        assertThatThrownBy(() -> client.renew("sales", detached.id())).isInstanceOf(LockException.class);
        successor.close();
        assertThatThrownBy(() -> client.renew("sales", detached.id())).isInstanceOf(LockLostException.class);
    }

    @Test
    @Slow
    void aDeadWaiterCostsSecondsNotItsLeaseAndIsNoAbandonment() throws Exception {
        LockClient holder = db.client("holder");
        Lease lease = holder.acquire(db.request("sales"));
        db.client("dead", proxy).acquireAsync(db.request("sales").withLease(Duration.ofHours(1)));
        await().until(() -> !holder.status("sales").waiters().isEmpty());
        proxy.cut();
        lease.close();
        assertThat(holder.acquire(db.request("sales")).abandoned()).isFalse();
    }

    @Test
    void theTableOutlastsAnyLeaseSyncsAndDropsDeadPartsQuickly() {
        db.client("a").check();
        assertThat(db.server.query("SHOW CREATE TABLE " + db.qualified()))
                .contains("TTL toDateTime(locked_at) + toIntervalDay(3)", "fsync_after_insert = 1")
                .contains("fsync_part_directory = 1", "old_parts_lifetime = 0", "max_cleanup_delay_period = 5");
        db.server.query("ALTER TABLE " + db.qualified() + " MODIFY TTL toDateTime(locked_at) + INTERVAL 1 HOUR");
        assertThatThrownBy(db.client("b")::check).hasMessageContaining("TTL is under 2 days");
    }

    @Test
    void aSecondServerBehindTheSameAddressGrantsNothing() throws Exception {
        Fixture local = new Fixture(Protocol.QUEUE, Fixture.localServer());
        LocalClickHouse other = db.closing(LocalClickHouse.start());
        other.query("CREATE DATABASE " + local.database);
        db.closing(local.builder(other.url()).build()).check();
        proxy.target(local.server.url());
        LockClient client = db.closing(local.builder(proxy.url()).build());
        client.check();
        proxy.target(other.url());
        assertThatThrownBy(() -> client.acquire(db.request("sales")))
                .isInstanceOf(LockStoreException.class)
                .hasMessageContainingAll("UUID changed", "protocol=keeper");
    }

    @Test
    void aCopyOfAClaimOnASecondServerGrantsNothing() throws Exception {
        LocalClickHouse other = db.closing(LocalClickHouse.start());
        other.query("CREATE DATABASE " + db.database);
        db.closing(db.builder(other.url()).username("default").password("").build())
                .check();
        LockClient client = db.client("a", proxy);
        db.client("holder").acquire(db.request("sales"));
        backdateNextClaim();
        Gate claim = proxy.holdReply(writes("claimed"));
        Gate secondRead = proxy.holdRequest(READ.and(sql -> !sql.contains("system.tables")));
        CompletableFuture<Lease> wait = client.acquireAsync(db.tryOnce("sales"));
        other.query(claim.awaitArrival());
        claim.open();
        secondRead.awaitArrival();
        proxy.target(other.url());
        secondRead.open();
        assertThatThrownBy(() -> get(wait)).hasMessageContaining("UUID changed");
    }

    @Test
    void aDeadHolderIsReportedWithItsOwnTokenAfterItWasSucceeded() throws Exception {
        Lease dead = db.abandon("sales", "dead");
        LockClient next = db.client("next");
        next.acquire(db.request("sales")).close();
        assertThat(next.cleanup("sales"))
                .singleElement()
                .extracting(LockInfo::token)
                .isEqualTo(dead.token().getAsLong());
    }
}
