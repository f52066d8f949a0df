package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Rows;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Statements;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No guarded mutation of an earlier holder runs or is stuck when the next starts, and none is dropped in silence. */
@ParameterizedClass
@EnumSource(names = {"QUEUE", "KEEPER"})
class MutationFenceTest {

    @RegisterExtension
    final Fixture db;

    private final Rows rows;

    MutationFenceTest(Protocol protocol) {
        db = protocol == Protocol.QUEUE ? new Fixture(protocol, Fixture.localServer()) : new Fixture(protocol);
        rows = Rows.create(db);
    }

    @Test
    void anOrderlyReleaseKeepsTheLeaseUntilItsMutationHasFinished() throws Exception {
        Lease lease = db.client("a").acquire(db.brief("sales"));
        LockClient next = db.client("next");
        rows.stall();
        rows.delete(0, lease.guard());
        var firstExpiry = Fixture.expiry(next, "sales");

        CompletableFuture<Void> closed = lease.closeAsync();
        CompletableFuture<Lease> waiter = next.acquireAsync(db.request("sales"));
        assertThat(lease.isValid()).isFalse();
        await().until(() -> closed.isDone() || db.serverTime().isAfter(firstExpiry));
        assertThat(List.of(closed, waiter)).noneMatch(CompletableFuture::isDone);
        rows.resume();

        assertThat(get(waiter).abandoned()).isFalse();
        assertThat(rows.count()).isZero();
        get(closed);
    }

    @Test
    void theMutationOfSeveralLocksFinishes() throws Exception {
        try (LeaseGroup group = db.client("a").acquireAll(List.of(db.request("sales"), db.request("stock")))) {
            rows.delete(
                    0.2,
                    group.lease("sales").guard() + " AND "
                            + group.lease("stock").guard());
        }
        assertThat(rows.count()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aReleaseByIdWaitsToo(boolean detached) throws Exception {
        LockClient client = db.client("a");
        Lease lease = client.acquire(db.request("sales").withReleaseOnClose(false));
        rows.delete(0.3, lease.guard());
        if (detached) {
            lease.close();
        }
        client.release("sales", lease.id());
        assertThat(rows.count()).isZero();
    }

    // Together, since each takes the five seconds that the release waits.
    @Test
    @Slow
    void aMutationThatIsTooSlowFailsOrIsKilledIsReportedAndLeavesNoJam() throws Exception {
        LockClient client = db.client("a");
        Rows failing = Rows.create(db);
        Rows killed = Rows.create(db);
        Rows ofDetached = Rows.create(db);
        List.of(rows, killed, ofDetached).forEach(Rows::stall);
        Lease slow = client.acquire(db.brief("slow"));
        rows.delete(0, slow.guard());
        Lease faulty = client.acquire(db.request("faulty"));
        failing.delete(0, "throwIf(n = 3, 'a bad row') = 0 AND " + faulty.guard());
        FaultProxy proxy = db.proxy();
        Lease victim = db.client("b", proxy).acquire(db.request("victim"));
        killed.delete(0, victim.guard());
        Lease detached = client.acquire(db.brief("detached").withReleaseOnClose(false));
        ofDetached.delete(0, detached.guard());
        detached.close();

        CompletableFuture<Void> byId = CompletableFuture.runAsync(
                () -> client.release("detached", detached.id()), task -> new Thread(task).start());
        List<CompletableFuture<Void>> closed =
                Stream.of(slow, faulty, victim).map(Lease::closeAsync).toList();
        await().until(() ->
                proxy.statements().stream().filter(Statements.LISTS_MUTATIONS).count() > 1);
        killed.killMutations();

        assertThatThrownBy(() -> get(closed.get(0)))
                .hasCauseInstanceOf(LockLostException.class)
                .hasMessageContaining("had not finished 5s after");
        assertThatThrownBy(() -> get(closed.get(1)))
                .hasCauseInstanceOf(LockLostException.class)
                .hasMessageContaining("a bad row");
        assertThatThrownBy(() -> get(closed.get(2)))
                .hasCauseInstanceOf(LockLostException.class)
                .hasMessageContaining("was killed");
        assertThatThrownBy(() -> get(byId))
                .hasCauseInstanceOf(LockStoreException.class)
                .hasMessageContaining("had not finished");
        assertThat(List.of(rows, failing, ofDetached)).allMatch(table -> table.unfinishedMutations() == 0);
        assertThat(client.acquire(db.request("slow")).abandoned()).isTrue();
    }

    @Test
    @Slow
    void aReleaseThatCannotAskDoesNotPassForAnOrderlyOne() throws Exception {
        FaultProxy proxy = db.proxy();
        Lease lease = db.client("a", proxy).acquire(db.brief("sales"));
        rows.stall();
        rows.delete(0, lease.guard());
        proxy.cut();

        assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);

        db.client("next").acquire(db.request("sales"));
        assertThat(rows.unfinishedMutations()).isZero();
    }

    @Test
    void aForcedHolderHearsThatItsMutationWasEndedAndNoOtherIs() throws Exception {
        LockClient client = db.client("forced");
        Lease lease = client.acquire(db.request("sales"));
        LockClient ofOtherTable = db.closing(
                db.builder(db.server.url()).table(db.table + "_other").build());
        rows.stall();
        rows.delete(0, client.acquire(db.request("stock")).guard());
        rows.delete(0, ofOtherTable.acquire(db.request("sales")).guard());
        rows.delete(0, "'" + lease.id() + "' != ''");
        rows.delete(0, lease.guard());

        LockClient next = db.client("next");
        next.forceRelease("sales");
        Lease successor = next.acquire(db.request("sales"));
        assertThat(rows.unfinishedMutations()).isEqualTo(3);

        rows.delete(0, successor.guard());
        assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);
        assertThat(rows.unfinishedMutations()).isEqualTo(4);
    }

    @Test
    void aSharerLeavesAnOlderSharersMutationAlone() throws Exception {
        LockClient client = db.client("a");
        LockRequest shared = db.request("sales").withMode(LockMode.SHARED);
        rows.stall();
        rows.delete(0, client.acquire(shared).guard());
        try (Lease younger = client.acquire(shared)) {
            db.server.query("SELECT " + younger.guard());
        }
        assertThat(rows.unfinishedMutations()).isOne();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aPartThatHasPassedItsGuardIsNotReplacedUnderTheNextHolder(boolean killedAlready) throws Exception {
        String guard = db.client("forced").acquire(db.request("sales")).guard();
        LockClient next = db.client("next");
        next.check();
        CompletableFuture<Void> delete =
                CompletableFuture.runAsync(() -> rows.deleteFrom(1.2, guard), task -> new Thread(task).start());
        await().until(rows::isBeingRewritten);
        next.forceRelease("sales");
        if (killedAlready) {
            // As by a successor that died before it could enter.
            rows.killMutations();
        }

        next.acquire(db.request("sales"));

        assertThat(rows.isBeingRewritten()).isFalse();
        assertThat(rows.unfinishedMutations()).isZero();
        await().until(delete::isDone);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 2})
    void aStaleHoldersMutationIsGoneWhenTheLockNextChangesHands(int holdersBetween) throws Exception {
        String guard = db.client("stale").acquire(db.request("sales")).guard();
        db.client("operator").forceRelease("sales");
        for (int i = 0; i < holdersBetween; i++) {
            db.client("between").acquire(db.request("sales")).close();
        }
        Lease holder = db.client("holder").acquire(db.request("sales"));
        assertThatThrownBy(() -> rows.deleteFrom(0, guard)).hasMessageContaining("the lease is gone");
        assertThat(rows.unfinishedMutations()).isOne();
        holder.close();

        LockClient next = db.client("next");
        assertThat(next.acquire(db.request("sales")).abandoned()).isFalse();

        assertHealed();
        assertThat(next.list("*"))
                .filteredOn(claim -> !claim.name().equals("sales"))
                .isEmpty();
    }

    @Test
    void aStaleHolderRemovesItsOwnMutationWhenItCloses() throws Exception {
        Lease stale = db.client("stale").acquire(db.request("sales"));
        String guard = stale.guard();
        db.client("operator").forceRelease("sales");
        assertThatThrownBy(stale::renew).isInstanceOf(LockLostException.class);
        rows.delete(0, guard);
        rows.delete(0, stale.guard());

        assertThatThrownBy(stale::close).isInstanceOf(LockLostException.class);

        assertHealed();
    }

    @Test
    void aGuardThatWasUsedAfterItsReleaseDoesNotBlockTheNextHoldersMutation() throws Exception {
        LockClient client = db.client("a");
        String guard;
        try (Lease lease = client.acquire(db.request("sales"))) {
            guard = lease.guard();
        }
        rows.delete(0, guard);

        try (Lease lease = client.acquire(db.request("sales"))) {
            rows.delete(0, "n < 2 AND " + lease.guard());
        }

        assertThat(rows.count()).isEqualTo(3);
    }

    private void assertHealed() {
        assertThat(rows.unfinishedMutations()).isZero();
        assertThat(rows.count()).isEqualTo(5);
        rows.deleteFrom(0, "n = 0");
        assertThat(rows.count()).isEqualTo(4);
    }
}
