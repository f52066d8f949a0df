package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code holdAtLeast} and {@code holdAtMost}, judged by the expiries that the server has stored. */
@ParameterizedClass
@EnumSource(Protocol.class)
class HoldLimitsTest {
    @RegisterExtension
    final Fixture db;

    private final LockClient holder;
    private final LockClient rival;
    private final LockRequest longLease;

    HoldLimitsTest(Protocol protocol) {
        db = new Fixture(protocol);
        holder = db.client("holder");
        rival = db.client("rival");
        longLease = db.request("sales").withLease(Duration.ofMinutes(5));
    }

    @Test
    void holdAtLeastOutlastsALossToHoldAtMost() throws Exception {
        Lease lease = holder.acquire(longLease
                .withLease(Duration.ofMinutes(1))
                .withHoldAtLeast(Duration.ofMinutes(4))
                .withHoldAtMost(Duration.ofMillis(200)));
        await().until(() -> lease.loss().isPresent());
        assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);
        await().untilAsserted(
                        () -> assertThat(storedTimeLeft()).isBetween(Duration.ofSeconds(210), Duration.ofSeconds(245)));
        assertThatThrownBy(() -> rival.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
    }

    @Test
    void holdAtMostDoesNotCutHoldAtLeastShortWhenTheHolderDies() throws Exception {
        FaultProxy proxy = db.proxy();
        db.client("dead", proxy)
                .acquire(longLease.withHoldAtLeast(Duration.ofMinutes(3)).withHoldAtMost(Duration.ofMillis(200)));
        proxy.cut();
        assertThat(storedTimeLeft()).isGreaterThan(Duration.ofMinutes(2));
    }

    @Test
    void aHolderThatDiesAtOnceBlocksLittleLongerThanHoldAtMost() throws Exception {
        FaultProxy proxy = db.proxy();
        Lease lease = db.client("dead", proxy).acquire(longLease.withHoldAtMost(Duration.ofSeconds(18)));
        proxy.cut();
        assertStoredExpiryCovers(lease, Duration.ofSeconds(23));
    }

    @Test
    void aRenewalReachesLittleFurtherThanHoldAtMost() throws Exception {
        Lease lease = holder.acquire(longLease.withHoldAtMost(Duration.ofSeconds(18)));
        Instant latest = serverTime().plusSeconds(23);
        lease.renew();
        assertThat(storedExpiry()).isBefore(latest);
        assertStoredExpiryCovers(lease, Duration.ofSeconds(23));
    }

    @Test
    void aLiveHolderThatPassesHoldAtMostIsSucceededLongBeforeItsLeaseEnds() throws Exception {
        Lease overdue = holder.acquire(longLease.withHoldAtMost(Duration.ofMillis(200)));
        assertThat(rival.acquire(db.request("sales")).abandoned()).isTrue();
        assertThat(overdue.loss()).get().asString().contains("holdAtMost");
    }

    @Test
    void aHolderWithHoldAtMostStillLearnsOfAForceRelease() throws Exception {
        Lease lease = holder.acquire(longLease.withHoldAtMost(Duration.ofMinutes(1)));
        rival.forceRelease("sales");
        assertThatThrownBy(lease::renew).isInstanceOf(LockLostException.class).hasMessageContaining("force-released");
    }

    @Test
    void aHeldLeaseTakesALongerHoldAtLeast() throws Exception {
        Lease lease = holder.acquire(longLease);
        lease.setHoldAtLeast(Duration.ofMinutes(4));
        lease.close();
        assertThat(storedTimeLeft()).isBetween(Duration.ofSeconds(210), Duration.ofSeconds(245));
        assertThatThrownBy(() -> holder.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
    }

    @Test
    void aHeldLeaseDropsItsHoldAtLeast() throws Exception {
        Lease lease = holder.acquire(longLease.withHoldAtLeast(Duration.ofMinutes(4)));
        lease.setHoldAtLeast(Duration.ZERO);
        lease.close();
        assertThat(rival.status("sales").isLocked()).isFalse();
    }

    @Test
    void aHeldLeaseIsRenewedPastItsFirstHoldAtMostOnceThatIsRaised() throws Exception {
        Lease lease = holder.acquire(longLease.withHoldAtMost(Duration.ofSeconds(2)));
        Instant first = storedExpiry();
        lease.setHoldAtMost(Duration.ofMinutes(2));
        await().until(() -> lease.remaining().compareTo(Duration.ofSeconds(2)) > 0
                && storedExpiry().isAfter(first));
        assertStoredExpiryCovers(lease, Duration.ofSeconds(140));
    }

    @Test
    void aLongerHoldAtMostCountsOnlyAsFarAsTheServerKeepsTheClaim() throws Exception {
        FaultProxy proxy = db.proxy();
        Lease lease = db.client("cut off", proxy).acquire(longLease.withHoldAtMost(Duration.ofSeconds(18)));
        proxy.cut();
        lease.setHoldAtMost(Duration.ofMinutes(2));
        assertStoredExpiryCovers(lease, Duration.ofSeconds(23));
    }

    @Test
    void aHeldLeaseTakesAShorterHoldAtMost() throws Exception {
        Lease lease = holder.acquire(longLease);
        lease.setHoldAtMost(Duration.ofMillis(100));
        assertThat(rival.acquire(db.request("sales")).abandoned()).isTrue();
        assertThat(lease.loss()).get().asString().contains("holdAtMost");
    }

    @Test
    void newLimitsAreRefusedWhenTheyAreOutOfRangeOrTheLeaseIsOver() throws Exception {
        Lease closed = holder.acquire(longLease);
        for (Duration bad : List.of(Duration.ofSeconds(-1), Duration.ofDays(36_500))) {
            assertThatThrownBy(() -> closed.setHoldAtLeast(bad)).isInstanceOf(IllegalArgumentException.class);
            assertThatThrownBy(() -> closed.setHoldAtMost(bad)).isInstanceOf(IllegalArgumentException.class);
        }
        closed.close();
        Duration minute = Duration.ofMinutes(1);
        assertThatThrownBy(() -> closed.setHoldAtLeast(minute)).isInstanceOf(IllegalStateException.class);
        assertThatThrownBy(() -> closed.setHoldAtMost(minute)).isInstanceOf(IllegalStateException.class);

        Lease lost = holder.acquire(longLease);
        holder.forceRelease("sales");
        await().until(() -> lost.loss().isPresent());
        assertThatThrownBy(() -> lost.setHoldAtMost(minute)).isInstanceOf(LockLostException.class);
        assertThatThrownBy(() -> lost.setHoldAtLeast(minute)).isInstanceOf(LockLostException.class);

        Lease outliving = holder.acquire(db.request("stock").withReleaseOnClose(false));
        assertThatThrownBy(() -> outliving.setHoldAtLeast(minute)).isInstanceOf(IllegalArgumentException.class);
    }

    /** The server must keep rivals out for as long as the holder believes in its lease. */
    private void assertStoredExpiryCovers(Lease lease, Duration atMost) {
        Duration stored = storedTimeLeft();
        assertThat(lease.remaining()).isPositive().isLessThan(stored);
        assertThat(stored).isLessThan(atMost);
    }

    private Duration storedTimeLeft() {
        Instant expiry = storedExpiry();
        return Duration.between(serverTime(), expiry);
    }

    private Instant storedExpiry() {
        List<LockInfo> holders = rival.status("sales").holders();
        assertThat(holders).hasSize(1);
        return holders.get(0).expiresAt();
    }

    private Instant serverTime() {
        return Instant.ofEpochMilli(Long.parseLong(db.server.query("SELECT toUnixTimestamp64Milli(now64(3))")));
    }
}
