package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Statements;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** What every protocol promises when the link to its server fails. */
abstract class ServerContract extends LockContract {
    ServerContract(Fixture db) {
        super(db);
    }

    @Test
    void aLeaseRenewsItselfThroughAFailedRenewal() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient observer = db.client("b");
        Lease lease = db.client("a", proxy).acquire(db.brief("sales"));
        Instant firstExpiry = observer.status("sales").holders().get(0).expiresAt();
        proxy.dropRequest(Statements.WRITE).awaitArrival();
        await().until(() ->
                observer.status("sales").holders().get(0).expiresAt().isAfter(firstExpiry.plusMillis(1900)));
        assertThat(lease.isValid()).isTrue();
        assertThatThrownBy(() -> observer.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
    }

    @Test
    void aCutOffHolderGivesUpBeforeARivalEntersAndTheRivalLearnsOnce() throws Exception {
        Lease lost = db.abandon("sales", "a");
        CompletableFuture<LockLostException> told = new CompletableFuture<>();
        lost.onLost(told::complete);
        LockClient rival = db.client("b");
        try (Lease next = rival.acquire(db.request("sales"))) {
            assertThat(lost.isValid()).isFalse();
            assertThat(next.abandoned()).isTrue();
            assertTokenRose(lost, next);
        }
        assertThat(get(told)).hasMessageContaining("could not be renewed");
        assertThatThrownBy(lost::close).isInstanceOf(LockLostException.class);
        assertThat(db.client("c").acquire(db.request("sales")).abandoned()).isFalse();
        assertThat(rival.cleanup("sales")).hasSize(Promise.REPORT_AND_INHERIT.keptBy(db.protocol) ? 1 : 0);
    }

    @Test
    void cleanupReportsAStaleLockOnceAndSparesLiveOnes() throws Exception {
        LockClient client = db.client("janitor");
        Lease live = client.acquire(db.request("sales:live"));
        db.abandon("salesmen", "other");
        Lease dead = db.abandon("sales:dead", "crashed");
        await().until(() -> client.list("*").stream()
                        .filter(info -> info.state() == LockInfo.State.STALE)
                        .count()
                == 2);
        assertThat(client.cleanup("sales")).singleElement().satisfies(stale -> {
            assertThat(stale.name()).isEqualTo("sales:dead");
            assertThat(stale.owner()).isEqualTo("crashed");
            assertThat(stale.id()).isEqualTo(dead.id());
        });
        assertThat(client.cleanup("*")).extracting(LockInfo::name).containsExactly("salesmen");
        live.renew();
        assertThat(client.acquire(db.request("sales:dead")).abandoned())
                .isEqualTo(Promise.REPORT_AND_INHERIT.keptBy(db.protocol));
    }

    @Test
    void aFailedReleaseThrowsNothingAndIsRetried() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient rival = db.client("b");
        Lease lease = db.client("a", proxy).acquire(db.request("sales"));
        proxy.cut();
        lease.close();
        assertThat(rival.status("sales").isLocked()).isTrue();
        proxy.heal();
        assertThat(rival.acquire(db.request("sales")).abandoned()).isFalse();
    }

    @Test
    void aServerThatNeverAnswersIsAStoreFailureForEveryWaiterLongBeforeRequestTimeout() {
        FaultProxy proxy = db.proxy();
        LockClient client = db.closing(
                db.builder(proxy.url()).requestTimeout(Duration.ofHours(1)).build());
        proxy.silence();
        LockRequest request = db.request("sales").withTimeout(Duration.ofMillis(200));
        for (CompletableFuture<Lease> wait : List.of(client.acquireAsync(request), client.acquireAsync(request))) {
            assertThatThrownBy(() -> get(wait)).hasCauseInstanceOf(LockStoreException.class);
        }
    }

    @Test
    void everyStatementPinsItsSettings() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient client = db.client("a", proxy);
        try (Lease lease = client.acquire(db.request("sales"))) {
            lease.renew();
            client.cleanup("*");
            client.check();
        }
        assertThat(proxy.statements())
                .isNotEmpty()
                .allSatisfy(sql -> assertThat(sql)
                        .contains(
                                "async_insert=0",
                                "use_query_cache=0",
                                "limit=0",
                                "offset=0",
                                "additional_table_filters='{}'")
                        .contains("additional_result_filter=''", "insert_deduplication_token=''")
                        .contains("timeout_overflow_mode='throw'", "read_overflow_mode_leaf='throw'"));
    }
}
