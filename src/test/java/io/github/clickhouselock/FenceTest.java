package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Rows;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.SlowInsert;
import io.github.clickhouselock.support.Statements;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** No statement that carries an earlier holder's guard is running once the next holder has the lock. */
class FenceTest {
    private static final Predicate<String> LOOK =
            Pattern.compile("system\\.processes").asPredicate();
    private static final Predicate<String> FENCE =
            Pattern.compile("system\\.(processes|mutations|merges)").asPredicate();
    private static final Predicate<String> KILL = Pattern.compile("^KILL").asPredicate();

    @RegisterExtension
    final Fixture queue = new Fixture(Protocol.QUEUE, Fixture.localServer());

    @RegisterExtension
    final Fixture keeper = new Fixture(Protocol.KEEPER);

    private Fixture under(Protocol protocol) {
        return protocol == Protocol.QUEUE ? queue : keeper;
    }

    private static SlowInsert slowInsert(Fixture db, Lease lease) {
        return SlowInsert.start(db, db.server, lease.guard());
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aDeadHoldersInsertIsEnded(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        FaultProxy proxy = db.proxy();
        SlowInsert insert = slowInsert(db, db.client("dead", proxy).acquire(db.brief("sales")));
        proxy.cut();
        assertThat(db.client("next").acquire(db.request("sales")).abandoned()).isTrue();
        insert.assertEnded();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aForcedHoldersInsertIsEndedAndNoOther(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient forced = db.client("forced");
        Lease lease = forced.acquire(db.request("sales"));
        SlowInsert insert = slowInsert(db, lease);
        SlowInsert ofAnotherLock = slowInsert(db, forced.acquire(db.request("stock")));
        SlowInsert namingTheHold = SlowInsert.start(db, db.server, "'" + lease.id() + "' != 'sales'");
        LockClient next = db.client("next");
        next.forceRelease("sales");
        next.acquire(db.request("sales"));
        insert.assertEnded();
        ofAnotherLock.assertRunning();
        namingTheHold.assertRunning();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aHolderThatGivesUpHasItsInsertEndedBeforeAWaiterInItsOwnClientEnters(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient client = db.client("a");
        Lease lease = client.acquire(db.request("sales"));
        SlowInsert insert = slowInsert(db, lease);
        CompletableFuture<Lease> next = client.acquireAsync(db.request("sales"));
        CompletableFuture<Void> closed = lease.closeAsync();
        assertThat(get(next).abandoned()).isFalse();
        insert.assertEnded();
        get(closed);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aSharerEndsItsOwnInsertOnly(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient client = db.client("a");
        LockRequest shared = db.request("sales").withMode(LockMode.SHARED);
        Lease leaving = client.acquire(shared);
        SlowInsert ended = slowInsert(db, leaving);
        SlowInsert live = slowInsert(db, client.acquire(shared));
        leaving.close();
        db.client("b").acquire(shared);
        ended.assertEnded();
        live.assertRunning();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aDetachedHoldsInsertIsEndedWhenItIsReleasedByItsId(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        Lease lease = db.client("a").acquire(db.request("sales").withReleaseOnClose(false));
        SlowInsert insert = slowInsert(db, lease);
        lease.close();
        insert.assertRunning();
        LockClient other = db.client("b");
        other.release("sales", lease.id());
        insert.assertEnded();
        assertThat(other.acquire(db.tryOnce("sales")).abandoned()).isFalse();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void theGuardIsFalseBeforeStatementsAreLookedForEvenIfARenewalLandsLate(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        FaultProxy proxy = db.proxy();
        LockClient client = db.client("a", proxy);
        // So long that renewals of a detached hold made during this test all have one version.
        LockRequest request = db.request("sales").withLease(Duration.ofHours(10));
        Lease lease = client.acquire(request.withReleaseOnClose(false));
        String guard = lease.guard();
        lease.close();
        Gate renewal = proxy.holdRequest(Statements.WRITE);
        CompletableFuture<Void> renewed = CompletableFuture.runAsync(() -> client.renew("sales", lease.id()));
        renewal.awaitArrival();
        FaultProxy releasing = db.proxy();
        LockClient other = db.client("b", releasing);
        Gate look = releasing.holdRequest(LOOK);
        CompletableFuture<Void> released = CompletableFuture.runAsync(() -> other.release("sales", lease.id()));
        look.awaitArrival();
        assertFalse(db, guard);
        renewal.open();
        assertThatThrownBy(() -> get(renewed)).hasCauseInstanceOf(LockLostException.class);
        assertFalse(db, guard);
        look.open();
        get(released);
    }

    private static void assertFalse(Fixture db, String guard) {
        assertThatThrownBy(() -> db.server.query("SELECT " + guard)).hasMessageContaining("Code: 395");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void onlyAHoldThatUsedItsGuardPaysForTheFence(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        FaultProxy proxy = db.proxy();
        LockClient client = db.client("a", proxy);
        Lease unguarded = client.acquire(db.request("sales"));
        assertThat(proxy.statements()).noneMatch(FENCE);
        proxy.clearStatements();
        unguarded.close();
        assertThat(proxy.statements())
                .noneMatch(FENCE)
                .filteredOn(Statements.WRITE)
                .hasSize(1);
        try (Lease guarded = client.acquire(db.request("sales"))) {
            db.server.query("SELECT " + guarded.guard());
            // A client's first guard also proves its grants.
            proxy.clearStatements();
        }
        assertThat(proxy.statements()).noneMatch(KILL).filteredOn(LOOK).hasSize(1);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    @Slow
    void aHolderThatDiesInMidReleaseLeavesTheInsertToTheNext(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        FaultProxy proxy = db.proxy();
        Lease lease = db.client("a", proxy).acquire(db.brief("sales"));
        String guard = lease.guard();
        SlowInsert insert = slowInsert(db, lease);
        Gate kill = proxy.holdRequest(KILL);
        var unused = lease.closeAsync();
        kill.awaitArrival();
        proxy.cut();
        assertFalse(db, guard);
        insert.assertRunning();
        db.client("next").acquire(db.request("sales"));
        insert.assertEnded();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aReleaseByIdThatFailedHalfWayKeepsTheLockAndCanBeRepeated(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        FaultProxy proxy = db.proxy();
        LockClient client = db.client("a", proxy);
        Lease lease = client.acquire(db.request("sales").withReleaseOnClose(false));
        SlowInsert insert = slowInsert(db, lease);
        lease.close();
        proxy.dropRequest(KILL);
        assertThatThrownBy(() -> client.release("sales", lease.id())).isInstanceOf(LockStoreException.class);
        LockClient other = db.client("b");
        assertThat(other.tryAcquire(db.tryOnce("sales"))).isEmpty();
        assertThatThrownBy(() -> other.renew("sales", lease.id())).isInstanceOf(LockLostException.class);
        other.release("sales", lease.id());
        insert.assertEnded();
        assertThat(other.tryAcquire(db.tryOnce("sales"))).isPresent();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aTakeoverWhoseKillFailsTriesAgain(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        SlowInsert insert = slowInsert(db, db.client("forced").acquire(db.request("sales")));
        FaultProxy proxy = db.proxy();
        LockClient next = db.client("next", proxy);
        next.forceRelease("sales");
        Gate kill = proxy.dropRequest(KILL);
        assertThat(next.acquire(db.request("sales")).abandoned()).isTrue();
        kill.awaitDone();
        insert.assertEnded();
    }

    @Test
    void aMutationOnTheSecondServerIsAwaited() throws Exception {
        Rows rows = Rows.create(keeper, Fixture.cluster().server(1));
        keeper.closing(keeper.builder(Fixture.cluster().server(1).url()).build())
                .check();
        LockClient client = keeper.closing(
                keeper.builder(Fixture.cluster().serverUrl(keeper.database)).build());
        try (Lease lease = client.acquire(keeper.request("sales"))) {
            rows.delete(0.3, lease.guard());
        }
        assertThat(rows.count()).isZero();
    }

    @Test
    void anInsertOnTheSecondServerIsEnded() throws Exception {
        ClickHouseServer second = Fixture.cluster().server(1);
        Lease lease = keeper.closing(keeper.builder(second.url()).build()).acquire(keeper.request("sales"));
        SlowInsert insert = SlowInsert.start(keeper, second, lease.guard());
        LockClient next = keeper.closing(
                keeper.builder(Fixture.cluster().serverUrl(keeper.database)).build());
        next.forceRelease("sales");
        next.acquire(keeper.request("sales"));
        insert.assertEnded();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void anUnreachableServerOnlyWarns(boolean silent) throws Throwable {
        FaultProxy second = keeper.proxy();
        second.target(Fixture.cluster().server(1).url());
        if (silent) {
            second.silence();
        } else {
            second.cut();
        }
        SlowInsert insert = slowInsert(keeper, keeper.client("forced").acquire(keeper.request("sales")));
        LockClient next = keeper.closing(
                keeper.builder(keeper.server.url() + "," + second.url().replace("http://", ""))
                        .build());
        next.forceRelease("sales");
        assertThat(logOf(() -> next.acquire(keeper.request("sales"))))
                .contains("may still be running on ClickHouse at " + second.url());
        insert.assertEnded();
    }

    private static String logOf(Executable action) throws Throwable {
        PrintStream original = System.err;
        ByteArrayOutputStream log = new ByteArrayOutputStream();
        System.setErr(new PrintStream(log, true, UTF_8));
        try {
            action.execute();
        } finally {
            System.setErr(original);
        }
        return log.toString(UTF_8);
    }
}
