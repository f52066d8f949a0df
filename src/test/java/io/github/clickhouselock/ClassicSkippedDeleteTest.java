package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static io.github.clickhouselock.support.Statements.DELETE;
import static io.github.clickhouselock.support.Statements.INSERT;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.FaultProxy.Fault;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** ClickHouse can acknowledge a mutation and skip it, when another starts at the same moment. Here the proxy does. */
class ClassicSkippedDeleteTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.CLASSIC);

    private final FaultProxy proxy = db.proxy();

    @Test
    void aReleaseStillFreesTheLock() throws Exception {
        Lease lease = db.client("a", proxy).acquire(db.request("sales"));
        Gate skipped = proxy.swallow(DELETE);
        lease.close();
        skipped.awaitDone();
        await().untilAsserted(() -> assertThat(ownersOfRows()).isEmpty());
    }

    @Test
    void aContenderThatLostLeavesNoRow() throws Exception {
        LockClient loser = db.client("loser", proxy);
        Gate insert = proxy.holdRequest(INSERT);
        CompletableFuture<Lease> late = loser.acquireAsync(db.request("sales"));
        insert.awaitArrival();
        Lease winner = db.client("winner").acquire(db.request("sales"));
        Gate skipped = proxy.swallow(DELETE);
        insert.open();
        skipped.awaitDone();
        await().untilAsserted(() -> assertThat(ownersOfRows()).containsExactly("winner"));
        winner.close();
        assertThat(get(late).isValid()).isTrue();
    }

    @Test
    void aForceReleaseStillEndsTheHold() throws Exception {
        Lease lease = db.client("stuck").acquire(db.request("sales"));
        LockClient operator = db.client("operator", proxy);
        Gate skipped = proxy.swallow(DELETE);
        assertThat(operator.forceRelease("sales")).extracting(LockInfo::owner).containsExactly("stuck");
        skipped.awaitDone();
        assertThatThrownBy(lease::renew).isInstanceOf(LockLostException.class);
    }

    @Test
    void aForceReleaseThatNeverTakesEffectFails() throws Exception {
        Lease lease = db.client("stuck").acquire(db.request("sales"));
        LockClient operator = db.client("operator", proxy);
        skipEveryDelete();
        assertThatThrownBy(() -> operator.forceRelease("sales"))
                .isInstanceOf(LockStoreException.class)
                .hasMessageContaining("still there");
        lease.renew();
    }

    @Test
    void aReleaseKeepsTryingUntilItTakesEffect() throws Exception {
        Lease lease = db.client("a", proxy).acquire(db.request("sales"));
        skipEveryDelete();
        lease.close();
        assertThat(ownersOfRows()).containsExactly("a");
        proxy.heal();
        await().untilAsserted(() -> assertThat(ownersOfRows()).isEmpty());
    }

    @Test
    void aDeadHoldersRowIsStillRemovedByTheNextHolder() throws Exception {
        LockClient next = db.client("next", proxy);
        leaveAStaleRow();
        Gate skipped = proxy.swallow(DELETE);
        assertThat(next.acquire(db.request("sales")).abandoned()).isTrue();
        skipped.awaitDone();
        assertThat(ownersOfRows()).containsExactly("next");
    }

    @Test
    void aCleanupStillReportsADeadHolderOnlyOnce() throws Exception {
        LockClient operator = db.client("operator", proxy);
        leaveAStaleRow();
        Gate skipped = proxy.swallow(DELETE);
        assertThat(operator.cleanup("sales")).extracting(LockInfo::owner).containsExactly("dead");
        skipped.awaitDone();
        assertThat(operator.cleanup("sales")).isEmpty();
    }

    @Test
    void aCleanupReportsWhatItDeletedThoughItCannotReadBack() throws Exception {
        LockClient operator = db.client("operator", proxy);
        leaveAStaleRow();
        Gate delete = proxy.holdReply(DELETE);
        CompletableFuture<List<LockInfo>> report = CompletableFuture.supplyAsync(() -> operator.cleanup("sales"));
        delete.awaitDone();
        proxy.cut();
        delete.open();
        assertThat(get(report)).extracting(LockInfo::owner).containsExactly("dead");
        assertThat(ownersOfRows()).isEmpty();
    }

    private void leaveAStaleRow() {
        db.server.query("INSERT INTO " + db.qualified()
                + " SETTINGS async_insert=0 VALUES ('sales', '!gone.1|2000|h|dead', now() - 10)");
    }

    private void skipEveryDelete() {
        proxy.chaos(sql -> DELETE.test(sql) ? Fault.SWALLOW : Fault.NONE);
    }

    private List<String> ownersOfRows() {
        return db.server
                .query("SELECT DISTINCT splitByChar('|', lock_id)[-1] FROM " + db.qualified())
                .lines()
                .toList();
    }
}
