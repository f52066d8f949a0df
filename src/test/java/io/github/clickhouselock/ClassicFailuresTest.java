package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static io.github.clickhouselock.support.Statements.INSERT;
import static io.github.clickhouselock.support.Statements.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Meltano;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One test for each failure of Meltano's original lock, and the two clients side by side. */
class ClassicFailuresTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.CLASSIC);

    private final FaultProxy proxy = db.proxy();
    private final Meltano meltano = new Meltano(db, "sales", "00000000-0000-4000-8000-000000000000");

    @Test
    void meltanoAndClassicExcludeEachOtherOnMeltanosOwnTable() throws Exception {
        Meltano.createTable(db);
        LockClient client = db.client("a");
        assertThat(meltano.tryAcquire()).isTrue();
        assertThatThrownBy(() -> client.acquire(db.brief("sales").withTimeout(Duration.ZERO)))
                .isInstanceOf(LockTimeoutException.class)
                .hasMessageContaining("held by Meltano");
        meltano.release();
        try (Lease lease = client.acquire(LockRequest.of("sales"))) {
            lease.renew();
            assertThat(meltano.tryAcquire()).isFalse();
        }
        assertThat(meltano.tryAcquire()).isTrue();
    }

    @Test
    void aMergeKeepsRivalRowsApart() throws Exception {
        LockClient client = db.client("a", proxy);
        assertThat(meltano.findsFree()).isTrue();
        Lease lease = client.acquire(db.request("sales"));
        meltano.insert();
        db.server.query("OPTIMIZE TABLE " + db.qualified() + " FINAL");
        assertThat(meltano.verify()).isFalse();
        lease.renew();
    }

    @Test
    void ourLateClaimWaitsForAMeltanoHolderThoughItsIdIsSmaller() throws Exception {
        LockClient client = db.client("a", proxy);
        Gate insert = proxy.holdRequest(INSERT);
        CompletableFuture<Lease> ours = client.acquireAsync(db.request("sales"));
        insert.awaitArrival();
        meltano.insert();
        assertThat(meltano.verify()).isTrue();
        Gate verify = proxy.holdReply(READ);
        insert.open();
        verify.awaitDone();
        Gate nextLook = proxy.holdRequest(READ);
        verify.open();
        nextLook.awaitArrival();
        assertThat(ours).isNotDone();
        meltano.release();
        nextLook.open();
        assertThat(get(ours).isValid()).isTrue();
    }

    @Test
    void aHeartbeatKeepsMeltanoFromRobbingALongHolder() throws Exception {
        Lease lease = db.client("a").acquire(db.request("sales"));
        ageRowsBy(298);
        lease.renew();
        assertThat(db.server.query("SELECT now() - max(locked_at) < 100 FROM " + db.qualified()))
                .isEqualTo("1");
        assertThat(meltano.findsFree()).isFalse();
    }

    @Test
    void aHeartbeatThatWasNotWrittenDoesNotCount() throws Exception {
        Lease lease = db.client("a", proxy).acquire(db.request("sales"));
        ageRowsBy(100);
        proxy.swallow(INSERT);
        assertThatThrownBy(lease::renew).isInstanceOf(LockStoreException.class);
    }

    @Test
    void aRobbedHolderIsTold() throws Exception {
        Lease lease = db.client("a").acquire(db.request("sales"));
        ageRowsBy(301);
        assertThat(meltano.findsFree()).isTrue();
        assertThatThrownBy(lease::renew).isInstanceOf(LockLostException.class);
    }

    private void ageRowsBy(int seconds) {
        String table = db.qualified();
        db.server.query("INSERT INTO " + table
                + " SETTINGS optimize_on_insert=0 SELECT state_id, concat('old', lock_id), locked_at FROM " + table);
        db.server.query("DELETE FROM " + table + " WHERE NOT startsWith(lock_id, 'old')");
        db.server.query("INSERT INTO " + table + " SELECT state_id, substring(lock_id, 4), now() - " + seconds
                + " FROM " + table);
        db.server.query("DELETE FROM " + table + " WHERE startsWith(lock_id, 'old')");
    }

    @Test
    void aHeartbeatInFlightCannotReviveAReleasedLock() throws Exception {
        LockClient client = db.client("a", proxy);
        Lease lease = client.acquire(db.request("sales"));
        Gate heartbeat = proxy.holdRequest(INSERT);
        CompletableFuture.runAsync(lease::renew);
        heartbeat.awaitArrival();
        CompletableFuture<Void> released = lease.closeAsync();
        client.status("sales");
        assertThat(proxy.statements()).noneMatch(sql -> sql.startsWith("ALTER"));
        heartbeat.open();
        get(released);
        await().until(() -> client.list("*").isEmpty());
    }

    @Test
    void anInsertWhoseReplyIsLostDoesNotBlockTheName() throws Exception {
        LockClient client = db.client("a", proxy);
        Gate lost = proxy.dropReply(INSERT);
        client.acquire(db.request("sales")).close();
        lost.awaitDone();
        assertThat(meltano.findsFree()).isTrue();
    }

    @Test
    void theTimeoutCountsTimeSpentInStatements() {
        LockClient client = db.closing(
                db.builder(proxy.url()).requestTimeout(Duration.ofHours(1)).build());
        client.check();
        meltano.insert();
        Gate look = proxy.holdReply(READ);
        CompletableFuture<Lease> wait = client.acquireAsync(db.request("sales").withTimeout(Duration.ofMillis(200)));
        look.awaitArrival();
        assertThatThrownBy(() -> get(wait)).hasCauseInstanceOf(LockStoreException.class);
    }
}
