package io.github.clickhouselock;

import static io.github.clickhouselock.support.Statements.READ;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A {@code queue} name on which many clients have left their slots. */
class OldSlotsTest {
    private static final int SLOTS = 5_000;
    private static final long TOKEN_FROM_THE_FUTURE = 9_000_000_000_000_000L;

    /** The version of the tombstone that ends a slot's first claim. */
    private static final long ENDED = (2L << 24) - 1;

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final FaultProxy proxy = db.proxy();
    private final LockClient client = db.client("client", proxy);

    @ParameterizedTest
    @ValueSource(strings = {"released", "waiting", "cooling", "reaped", "forced"})
    void theyStayOnTheServerAndStillRaiseTheToken(String state) throws Exception {
        leaveSlots(state);
        if (state.equals("reaped") || state.equals("forced")) {
            insert("concat('old', toString(number), '.seen')", "seen", "0", SLOTS);
        }
        Lease lease = client.acquire(db.request("sales"));
        lease.renew();
        assertThat(lease.token().getAsLong()).isGreaterThan(TOKEN_FROM_THE_FUTURE);
        assertThat(lease.abandoned()).isFalse();
        assertThat(client.status("sales").holders()).map(LockInfo::id).containsExactly(lease.id());
        assertThat(client.list("*")).map(LockInfo::id).containsExactly(lease.id());
        assertThat(client.cleanup("*")).isEmpty();
        assertThat(proxy.statements().stream().filter(READ).distinct())
                .isNotEmpty()
                .allSatisfy(read ->
                        assertThat(db.server.query(read).lines().count()).isLessThan(SLOTS / 4));
    }

    @Test
    void holdersWaitersAndCoolingClaimsAreSeenAmongThem() throws Exception {
        leaveSlots("released");
        Lease lease = db.client("holder").acquire(db.request("sales").withHoldAtLeast(Duration.ofMinutes(10)));
        assertThatThrownBy(() -> client.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
        lease.close();
        assertThatThrownBy(() -> client.acquire(db.tryOnce("sales"))).isInstanceOf(LockTimeoutException.class);
        CompletableFuture<Lease> wait = db.client("waiter").acquireAsync(db.request("sales"));
        await().untilAsserted(() -> assertThat(client.list("sales"))
                .map(LockInfo::state)
                .containsExactly(LockInfo.State.COOLING, LockInfo.State.WAITING));
        assertThat(wait).isNotDone();
    }

    @ParameterizedTest
    @ValueSource(strings = {"claimed", "abandoned", "reaped", "forced"})
    void oneDeadHolderAmongThemIsReportedToTheNextHolderOnly(String state) throws Exception {
        leaveSlots("released");
        insert("'dead'", state, "1", 1);
        try (Lease next = client.acquire(db.request("sales"))) {
            assertThat(next.abandoned()).isTrue();
        }
        assertThat(db.client("later").acquire(db.request("sales")).abandoned()).isFalse();
    }

    @Test
    void aDeadHolderAmongThemIsLeftForCleanupAfterItWasSucceeded() throws Exception {
        leaveSlots("released");
        insert("'dead'", "claimed", "1", 1);
        client.acquire(db.request("sales")).close();
        assertThat(client.cleanup("*")).map(LockInfo::id).containsExactly("dead");
        assertThat(client.cleanup("*")).isEmpty();
    }

    @Test
    void aForceReleasedHolderIsToldEvenAfterItWasSucceeded() throws Exception {
        leaveSlots("released");
        Lease lease = client.acquire(db.request("sales"));
        LockClient operator = db.client("operator");
        operator.forceRelease("sales");
        try (Lease next = operator.acquire(db.request("sales"))) {
            assertThat(next.abandoned()).isTrue();
        }
        assertThatThrownBy(lease::renew).isInstanceOf(LockLostException.class);
    }

    @Test
    void triesThatFailDuringAnOutageLeaveFewSlots() throws Exception {
        proxy.chaos(sql -> FaultProxy.Fault.DROP_REPLY);
        for (int i = 0; i < 8; i++) {
            assertThatThrownBy(() -> client.acquire(db.tryOnce("sales"))).isInstanceOf(LockStoreException.class);
        }
        proxy.heal();
        client.acquire(db.request("sales")).close();
        assertThat(slotsOfTheClient()).isBetween(1, 3);
    }

    @Test
    void busyTriesForAHoldThatOutlivesItsHolderLeaveFewSlots() throws Exception {
        db.client("holder").acquire(db.request("sales"));
        for (int i = 0; i < 8; i++) {
            assertThatThrownBy(() -> client.acquire(db.tryOnce("sales").withReleaseOnClose(false)))
                    .isInstanceOf(LockTimeoutException.class);
            await().until(() -> client.list("sales").size() == 1);
        }
        assertThat(slotsOfTheClient()).isBetween(1, 3);
    }

    private int slotsOfTheClient() {
        return Integer.parseInt(
                db.server.query("SELECT uniqExact(client_id) FROM " + db.qualified() + " WHERE owner = 'client'"));
    }

    private void leaveSlots(String state) {
        insert("concat('old', toString(number))", state, "if(number = 1234, " + TOKEN_FROM_THE_FUTURE + ", 1)", SLOTS);
    }

    /** Writes rows that expired an hour ago. {@code slot} and {@code token} are SQL, and may use {@code number}. */
    private void insert(String slot, String state, String token, int count) {
        long version = switch (state) {
            case "claimed", "waiting" -> 1L << 24;
            case "abandoned" -> ENDED - 3;
            case "reaped" -> ENDED - 2;
            case "released", "cooling" -> ENDED - 1;
            default -> ENDED;
        };
        db.server.query("INSERT INTO " + db.qualified()
                + " (state_id, client_id, version, state, lock_id, owner, locked_at, lease_us, token, permits)"
                + " SELECT 'sales', " + slot + ", " + version + ", '" + state + "', " + slot
                + ", 'gone', now64(6) - 3600, "
                + (List.of("claimed", "waiting", "cooling").contains(state) ? 1_000_000 : 0) + ", " + token
                + ", 1 FROM numbers(" + count + ")");
    }
}
