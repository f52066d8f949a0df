package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static io.github.clickhouselock.support.Statements.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Names;
import io.github.clickhouselock.support.Statements;
import io.github.clickhouselock.testkit.LocalCluster;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One test for each failure that a rule of the {@code keeper} protocol answers. */
class KeeperFailuresTest {
    private static final Predicate<String> UPDATE = Statements.WRITE.and(sql -> sql.contains("throwIf"));

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.KEEPER);

    private final FaultProxy proxy = db.proxy();

    @Test
    void aStalledUpdateCannotOverwriteAHolderOnAnotherServerEvenAfterTheLockWasFree() throws Exception {
        LockClient stalled = db.client("stalled", proxy);
        LockClient other =
                db.closing(db.builder(Fixture.cluster().server(1).url()).build());
        Gate update = proxy.holdRequest(UPDATE);
        CompletableFuture<Lease> late = stalled.acquireAsync(db.tryOnce("sales"));
        assertThat(update.awaitArrival()).contains("keeper_map_strict_mode=1");
        other.acquire(db.request("sales")).close();
        Lease holder = other.acquire(db.request("sales"));
        update.open();
        assertThatThrownBy(() -> get(late)).hasCauseInstanceOf(LockTimeoutException.class);
        holder.renew();
        holder.close();
        assertThat(db.server.query("SELECT count(), countIf(locks LIKE '%sales%') FROM " + db.qualified()))
                .isEqualTo("1\t0");
    }

    @Test
    void anUpdateOfUnknownOutcomeIsFoundByItsId() throws Exception {
        LockClient client = db.client("a", proxy);
        proxy.dropReply(UPDATE);
        client.acquire(db.tryOnce("lost reply")).close();
        // Applied, then answered with Keeper's error, as when the server's own retry collides with its first try.
        AtomicBoolean once = new AtomicBoolean();
        proxy.rewrite(sql -> {
            if (UPDATE.test(sql) && once.compareAndSet(false, true)) {
                db.server.query(sql);
                return "SELECT throwIf(1, 'Bad version', toInt16(999)) SETTINGS allow_custom_error_code_in_throwif=1";
            }
            return sql;
        });
        try (Lease lease = client.acquire(db.tryOnce("sales"))) {
            assertThat(client.list("*")).extracting(LockInfo::id).containsExactly(lease.id());
        }
    }

    @Test
    void anUpdateThatLandsAfterItsWithdrawalChangesNothing() throws Exception {
        LockClient client = db.client("a", proxy);
        Gate claim = proxy.holdRequest(UPDATE);
        CompletableFuture<Lease> wait = client.acquireAsync(db.request("sales"));
        claim.awaitArrival();
        Gate withdrawal = proxy.holdReply(UPDATE);
        wait.cancel(false);
        withdrawal.awaitDone();
        withdrawal.open();
        claim.open();
        claim.awaitDone();
        assertThat(db.client("b").acquire(db.tryOnce("sales")).isValid()).isTrue();
    }

    @Test
    void anUpdateOfAMissingRowGrantsNothingAndTokensStillRise() throws Exception {
        LockClient client = db.client("a");
        Lease before = client.acquire(db.request("sales"));
        before.close();
        db.server.query("TRUNCATE TABLE " + db.qualified());
        assertThatThrownBy(() -> client.acquire(db.request("sales")))
                .isInstanceOf(LockStoreException.class)
                .hasMessageContaining("Never delete");
        assertThat(db.client("b").acquire(db.request("sales")).token().getAsLong())
                .isGreaterThan(before.token().getAsLong());
    }

    @Test
    void aStaleReadThatShowsAFreeLockGrantsNothing() throws Exception {
        LockClient holder = db.client("holder");
        holder.acquire(db.request("sales")).close();
        db.server.query("CREATE TABLE " + db.qualified() + "_old ENGINE = Memory AS SELECT * FROM " + db.qualified());
        Lease lease = holder.acquire(db.request("sales"));
        LockClient follower = db.client("follower", proxy);
        proxy.rewrite(sql -> READ.test(sql) ? sql.replace(db.table, db.table + "_old") : sql);
        assertThatThrownBy(() -> follower.acquire(db.tryOnce("sales"))).isInstanceOf(LockStoreException.class);
        lease.renew();
    }

    @Test
    void aServerWhoseClockIsAheadWithinTheAllowanceDoesNotTakeOver() throws Exception {
        Lease lease = db.client("holder").acquire(db.request("sales"));
        LockClient rival = db.client("rival", proxy);
        Instant expiry = rival.status("sales").holders().get(0).expiresAt();
        for (int millisPastExpiry : new int[] {400, 600}) {
            long micros = ChronoUnit.MICROS.between(Instant.EPOCH, expiry.plusMillis(millisPastExpiry));
            proxy.rewrite(sql -> READ.test(sql) ? sql.replace("toUnixTimestamp64Micro(now64(6))", "" + micros) : sql);
            assertThat(rival.acquireAsync(db.tryOnce("sales"))
                            .handle((taken, busy) -> taken != null)
                            .join())
                    .isEqualTo(millisPastExpiry > 500);
        }
        assertThatThrownBy(lease::renew).isInstanceOf(LockLostException.class);
    }

    @Test
    void aFullBucketRefusesTheNewLockAndKeepsTheOthers() throws Exception {
        LockClient client = db.client("a");
        List<CompletableFuture<Lease>> waits = Names.inBucket(7, "é".repeat(500))
                .limit(70)
                .map(name -> client.acquireAsync(db.request(name)))
                .toList();
        assertThatThrownBy(() -> get(waits.get(69))).hasMessageContainingAll("No room", "200000 bytes", "second table");
        get(waits.get(55)).renew();
    }

    @Test
    void tablesDoNotShareAPathAndTheHashIsPartOfTheFormat() throws Exception {
        db.client("a").acquire(db.request("sales"));
        db.closing(db.builder(db.server.url()).table(db.table + "/'é").build())
                .acquire(db.tryOnce("sales"))
                .close();
        assertThat(db.server.query("SELECT bucket = CRC32('sales') % 64, locks FROM " + db.qualified()))
                .matches("1\t\\d{16}\\|v1\\|sales,[\\w-]+,a,HELD,0,300000000,0,\\d+,1");
    }

    @Test
    void aServerWithoutThePathPrefixIsToldTheSetting() {
        Fixture plain = new Fixture(Protocol.KEEPER, Fixture.localServer());
        assertThatThrownBy(db.closing(plain.builder(plain.server.url()).build())::check)
                .isInstanceOfSatisfying(
                        LockStoreException.class,
                        e -> assertThat(e.isRetryable()).isFalse())
                .hasMessageContaining("<keeper_map_path_prefix>/keeper_map</keeper_map_path_prefix>");
    }

    @Test
    void aHolderOutlivesItsServerAndAcquiresOutliveZooKeeper() throws Exception {
        LocalCluster cluster = db.closing(LocalCluster.start());
        LockClientBuilder builder = LockClient.builder()
                .serverUrl(cluster.serverUrl(cluster.createDatabase()))
                .protocol(Protocol.KEEPER);
        LockClient client = db.closing(builder.build());
        LockClient rival = db.closing(builder.build());
        Lease lease = client.acquire(db.request("sales").withLease(Duration.ofSeconds(4)));
        Instant expiry = client.status("sales").holders().get(0).expiresAt();
        cluster.server(0).kill();
        await().ignoreExceptions()
                .until(() -> rival.status("sales").holders().get(0).expiresAt().isAfter(expiry));
        assertThatThrownBy(() -> rival.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
        lease.close();

        cluster.stopZooKeeper();
        assertThatThrownBy(() -> client.acquire(db.request("sales").withTimeout(Duration.ofSeconds(1))))
                .isInstanceOf(LockStoreException.class);
        cluster.restartZooKeeper();
        client.acquire(db.request("sales")).close();
    }

    @Test
    void aRememberedBucketDoesNotMakeAnExpiredHolderLookAlive() throws Exception {
        LockClient client = db.client("a");
        Lease dead = db.client("dead", proxy).acquire(db.brief("heavy").withPermits(3));
        proxy.cut();
        assertThatThrownBy(() -> client.acquire(db.tryOnce("heavy"))).isInstanceOf(IllegalArgumentException.class);
        LockClient observer = db.client("observer");
        await().until(() ->
                !dead.isValid() && observer.status("heavy").holders().isEmpty());
        assertThat(client.acquire(db.request("heavy")).abandoned()).isTrue();
    }

    @Test
    void namesOfOneBucketShareUpdatesAndReuseTheKnownRevision() throws Exception {
        LockClient client = db.client("a", proxy);
        List<String> names = Names.inBucket(0, "n").limit(50).toList();
        client.acquire(db.request(names.get(0))).close();
        proxy.clearStatements();
        client.acquire(db.request(names.get(0))).close();
        assertThat(proxy.statements()).map(sql -> sql.substring(0, 5)).containsExactly("ALTER", "SELEC", "ALTER");

        Gate first = proxy.holdRequest(UPDATE);
        List<CompletableFuture<Lease>> waits = names.stream()
                .map(name -> client.acquireAsync(db.request(name)))
                .toList();
        first.awaitArrival();
        first.open();
        for (CompletableFuture<Lease> wait : waits) {
            get(wait);
        }
        assertThat(proxy.statements()).hasSizeLessThan(20);
    }
}
