package io.github.clickhouselock.shedlock;

import static io.github.clickhouselock.support.Fixture.get;
import static java.time.Duration.ZERO;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** What {@code extend} leaves in the table, which is all that counts once its holder is cut off. */
class ExtendTest {
    private static final String NAME = "nightly";

    private Fixture db;
    private FaultProxy link;
    private LockClient job;
    private LockClient rival;

    private void connect(Protocol protocol) {
        db = new Fixture(protocol);
        link = db.proxy();
        job = db.client("job", link);
        rival = db.client("rival");
    }

    @RegisterExtension
    final AfterEachCallback closing = context -> db.afterEach(context);

    private SimpleLock lock(int seconds) {
        return new ClickHouseLockProvider(job)
                .lock(new LockConfiguration(Instant.now(), NAME, ofSeconds(seconds), ZERO))
                .orElseThrow();
    }

    private Lease lease(int seconds) throws InterruptedException {
        return job.acquire(db.request(NAME).withLease(ofSeconds(seconds)));
    }

    private void renewFor(Lease lease, int seconds) {
        job.internals().renewFor(lease, ofSeconds(seconds));
    }

    private Duration stored() {
        return Duration.between(db.serverTime(), Fixture.expiry(rival, NAME));
    }

    private static boolean isWrite(String sql) {
        return sql.startsWith("INSERT") || sql.contains(" UPDATE ");
    }

    @ParameterizedTest
    @EnumSource
    void aHolderThatIsCutOffKeepsTheLockForTheExtendedTime(Protocol protocol) {
        connect(protocol);
        SimpleLock lock = lock(3).extend(ofSeconds(60), ZERO).orElseThrow();
        link.cut();

        assertThat(rival.status(NAME).holders()).hasSize(1);
        assertThat(stored()).isBetween(ofSeconds(58), ofSeconds(73));

        link.heal();
        lock.unlock();
        await().until(() -> rival.list(NAME).isEmpty());
    }

    @ParameterizedTest
    @EnumSource
    @Slow
    void aShortenedLimitLetsARivalInSoonerThoughTheHolderIsCutOff(Protocol protocol) throws Exception {
        connect(protocol);
        assertThat(lock(120).extend(ofSeconds(2), ZERO)).isPresent();
        link.cut();

        assertThat(stored()).isLessThan(ofSeconds(8));
        try (Lease next = rival.acquire(db.request(NAME))) {
            assertThat(next.abandoned()).isTrue();
        }
    }

    @ParameterizedTest
    @EnumSource
    void aRenewalWithTheOldLeaseThatLandsLateDoesNotShortenTheNewOne(Protocol protocol) throws Exception {
        connect(protocol);
        Lease lease = lease(20);
        Gate old = link.holdRequest(ExtendTest::isWrite);
        Future<?> renewal = CompletableFuture.runAsync(lease::renew);
        old.awaitArrival();

        renewFor(lease, 120);
        old.open();
        old.awaitDone();
        get(renewal);

        assertThat(stored()).isGreaterThan(lease.remaining());
        assertThat(lease.remaining()).isGreaterThan(ofSeconds(100));
        lease.close();
    }

    @ParameterizedTest
    @EnumSource
    void aRenewalWithTheOldLeaseThatIsConfirmedLateDoesNotCountAsOneWithTheNew(Protocol protocol) throws Exception {
        connect(protocol);
        Lease lease = lease(20);
        Gate old = link.holdReply(ExtendTest::isWrite);
        Future<?> renewal = CompletableFuture.runAsync(lease::renew).exceptionally(superseded -> null);
        old.awaitArrival();
        link.chaos(sql -> isWrite(sql) ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE);

        assertThatThrownBy(() -> renewFor(lease, 120)).isInstanceOf(LockStoreException.class);
        old.open();
        get(renewal);

        assertThat(lease.remaining()).isLessThan(ofSeconds(20));
        link.heal();
        await().until(() -> lease.remaining().compareTo(ofSeconds(100)) > 0);
        assertThat(stored()).isGreaterThan(lease.remaining());
        lease.close();
    }

    @ParameterizedTest
    @EnumSource
    @Slow
    void aShorterLeaseBindsItsHolderBeforeItIsConfirmed(Protocol protocol) throws Exception {
        connect(protocol);
        Lease lease = lease(120);
        link.chaos(sql -> isWrite(sql) ? FaultProxy.Fault.DROP_REPLY : FaultProxy.Fault.NONE);

        assertThatThrownBy(() -> renewFor(lease, 10)).isInstanceOf(LockStoreException.class);

        assertThat(lease.remaining()).isLessThan(ofSeconds(13));
        link.heal();
        await().until(() -> stored().compareTo(ofSeconds(18)) < 0);
        lease.close();
    }

    @ParameterizedTest
    @EnumSource
    void aForceReleasedLockIsNotBroughtBack(Protocol protocol) {
        connect(protocol);
        SimpleLock lock = lock(60);
        rival.forceRelease(NAME);

        assertThat(lock.extend(ofSeconds(100), ZERO)).isEmpty();

        await().until(() -> !rival.status(NAME).isLocked());
    }
}
