package io.github.clickhouselock.migration;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.FinishedKeys;
import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Rows;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warehouse;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

@Slow
class MigrationTest {
    private static final List<String> ODD = List.of("it's {a:b} ?;\\ -- ü", "a|b,c%2C\n", "😀");

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.KEEPER);

    private final Warehouse warehouse = new Warehouse(db).with(Warehouse.EVENTS);
    private final LoadRequest request = LoadRequest.into(warehouse.name("events"));
    private final LoadBody file = LoadBody.text(Warehouse.events(0, 4)).named("a.csv");

    private LockClient client(String table, Protocol protocol) {
        return client(db.server.url(), table, protocol);
    }

    private LockClient client(String url, String table, Protocol protocol) {
        return db.closing(
                db.builder(url).table(db.table + table).protocol(protocol).build());
    }

    private Migration.Result migrate(LockClient from, String table, Protocol protocol) {
        return Migration.run(from, db.table + table, protocol);
    }

    private long tokenOf(LockClient client, String name) throws InterruptedException {
        try (Lease lease = client.acquire(db.request(name))) {
            return lease.token().orElseThrow();
        }
    }

    private void fill(LockClient queue, String table, int keys, int length) throws InterruptedException {
        for (String text : ODD) {
            try (Lease lease = queue.acquire(db.request(text))) {
                lease.writeState(text.repeat(2_000));
            }
            queue.finishedKeys("inbox").mark(text, Duration.ofDays(1));
        }
        queue.finishedKeys("inbox").mark("forgotten", Duration.ofDays(1));
        queue.finishedKeys("inbox").forget("forgotten");
        db.server.query("INSERT INTO " + db.qualified() + table
                + "_keys (name, finished, retention_ms) SELECT concat('inbox:', leftPad(toString(number), " + length
                + ", '0')), 1, 3600000 + number * 1000 FROM numbers(" + keys + ")");
        db.closing(new Loader(queue)).load(request, file);
    }

    private void assertHasAll(LockClient client, List<FinishedKeys.Entry> keys) throws InterruptedException {
        List<FinishedKeys.Entry> found = client.finishedKeys("inbox").list("").toList();
        assertThat(found).hasSameSizeAs(keys);
        assertThat(IntStream.range(0, keys.size())
                        .filter(i -> !found.get(i).key().equals(keys.get(i).key())
                                || Duration.between(
                                                        found.get(i).expiresAt(),
                                                        keys.get(i).expiresAt())
                                                .abs()
                                                .toMillis()
                                        > 10))
                .isEmpty();
        for (String text : ODD) {
            try (Lease lease = client.acquire(db.request(text))) {
                assertThat(lease.readState()).isEqualTo(text.repeat(2_000));
            }
        }
        assertThat(db.closing(new Loader(client)).load(request, file).skipped()).isTrue();
    }

    private void assertClosed(LockClient client, String note) {
        assertThatThrownBy(() -> client.acquire(db.request("x")))
                .isInstanceOfSatisfying(
                        LockStoreException.class,
                        e -> assertThat(e.isRetryable()).isFalse())
                .hasMessageContaining(note);
    }

    @Test
    void everythingMovesThereAndBackWithRisingTokensAndTheOldTableSaysWhere() throws Exception {
        LockClient old = client("_0", Protocol.QUEUE);
        fill(old, "_0", 100, 10);
        List<FinishedKeys.Entry> keys = old.finishedKeys("inbox").list("").toList();
        List<Protocol> protocols = List.of(
                Protocol.QUEUE, Protocol.KEEPER, Protocol.KEEPER, Protocol.QUEUE, Protocol.QUEUE, Protocol.KEEPER);
        for (int i = 1; i < protocols.size(); i++) {
            long token = tokenOf(old, "sales");

            assertThat(migrate(old, "_" + i, protocols.get(i)))
                    .extracting(Migration.Result::keys, Migration.Result::loads)
                    .containsExactly(103L, 1L);

            String note = "moved to table '" + db.table + "_" + i + "'";
            assertClosed(old, note);
            assertClosed(client("_" + (i - 1), protocols.get(i - 1)), note);
            LockClient fresh = client("_" + i, protocols.get(i));
            assertThat(tokenOf(fresh, "sales")).isGreaterThan(token);
            assertThat(tokenOf(client("_" + i, protocols.get(i)), "never used " + i))
                    .isGreaterThan(token);
            assertHasAll(fresh, keys);
            assertThat(migrate(old, "_" + i, protocols.get(i)).wasDone()).isTrue();
            old = fresh;
        }
    }

    @ParameterizedTest
    @Timeout(600)
    @EnumSource(names = {"KEEPER", "QUEUE"})
    void aMigrationThatIsKilledAfterAnyOfItsWritesIsFinishedByTheNext(Protocol to) throws Exception {
        int writes = 0;
        for (boolean killed = true; killed; writes++) {
            String first = "_" + writes + "a";
            LockClient queue = client(first, Protocol.QUEUE);
            fill(queue, first, 50_000, 12);
            List<FinishedKeys.Entry> keys = queue.finishedKeys("inbox").list("").toList();
            String from = to == Protocol.KEEPER ? first : "_" + writes + "b";
            Protocol protocol = to == Protocol.KEEPER ? Protocol.QUEUE : Protocol.KEEPER;
            if (to == Protocol.QUEUE) {
                migrate(queue, from, protocol);
            }
            String target = "_" + writes + "c";
            FaultProxy proxy = db.proxy();
            AtomicInteger left = new AtomicInteger(writes);
            Gate death = proxy.dropReply(
                    sql -> !sql.startsWith("SELECT") && !sql.startsWith("CREATE") && left.getAndDecrement() == 0);

            killed = catchThrowable(() -> migrate(client(proxy.url(), from, protocol), target, to)) != null;
            if (!killed) {
                death.withdraw();
            }

            boolean oldGrants = catchThrowable(() -> client(from, protocol).status("x")) == null;
            boolean newGrants = catchThrowable(() -> client(target, to).status("x")) == null;
            assertThat(oldGrants && newGrants && writes > 0)
                    .as("both grant after write %d", writes)
                    .isFalse();
            migrate(client(from, protocol), target, to);
            assertHasAll(client(target, to), keys);
            assertClosed(client(from, protocol), "moved to");
        }
        assertThat(writes).isGreaterThan(8);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aLockThatIsHeldStopsItAlsoIfItIsTakenAtTheLastMoment(Protocol protocol) throws Exception {
        LockClient holder = client("_0", protocol);
        try (Lease lease = holder.acquire(db.request("sales"))) {
            assertThatThrownBy(() -> migrate(holder, "_1", Protocol.KEEPER))
                    .isInstanceOf(LockTimeoutException.class)
                    .hasMessageContaining(lease.name());
        }
        FaultProxy proxy = db.proxy();
        Gate closing =
                proxy.holdRequest(sql -> sql.startsWith("ALTER TABLE `" + db.database + "`.`" + db.table + "_0`"));
        var migration = CompletableFuture.supplyAsync(
                () -> migrate(client(proxy.url(), "_0", protocol), "_1", Protocol.KEEPER));
        closing.awaitArrival();

        try (Lease lease = holder.acquire(db.request("sales"))) {
            closing.open();
            assertThatThrownBy(migration::join).hasCauseInstanceOf(LockTimeoutException.class);
            lease.renew();
            assertClosed(client("_1", Protocol.KEEPER), "being filled");
        }
        assertThat(migrate(holder, "_1", Protocol.KEEPER).wasDone()).isFalse();
    }

    @Test
    void keysThatDoNotFitAndATableThatHasBeenUsedAreRefusedWithTheOldOneStillOpen() throws Exception {
        LockClient old = client("_0", Protocol.QUEUE);
        fill(old, "_0", 20_000, 900);
        tokenOf(client("_used", Protocol.QUEUE), "x");

        assertThatThrownBy(() -> migrate(old, "_1", Protocol.KEEPER)).hasMessageContaining("do not fit");
        assertThatThrownBy(() -> migrate(old, "_used", Protocol.QUEUE)).hasMessageContaining("has been used");
        assertThat(tokenOf(old, "x")).isPositive();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aSecondRunThatWasHeldUpNeitherClosesTheNewTableNorOpensAnother(Protocol protocol) throws Exception {
        LockClient old = client("_0", protocol);
        tokenOf(old, "sales");
        List<Gate> gates = new ArrayList<>();
        List<CompletableFuture<?>> late = new ArrayList<>();
        for (List<String> run : List.of(List.of("_1", "_1"), List.of("_2", "_0"))) {
            FaultProxy proxy = db.proxy();
            Gate closing = proxy.holdRequest(
                    sql -> sql.startsWith("ALTER TABLE `" + db.database + "`.`" + db.table + run.get(1) + "`"));
            late.add(CompletableFuture.supplyAsync(
                    () -> migrate(client(proxy.url(), "_0", protocol), run.get(0), protocol),
                    task -> new Thread(task).start()));
            closing.awaitArrival();
            gates.add(closing);
        }
        migrate(old, "_1", protocol);
        tokenOf(client("_1", protocol), "sales");

        gates.forEach(Gate::open);

        assertThat(late).allSatisfy(run -> assertThatThrownBy(run::join).hasCauseInstanceOf(LockStoreException.class));
        assertThat(tokenOf(client("_1", protocol), "sales")).isPositive();
        assertClosed(client("_2", protocol), "being filled");
        assertClosed(client("_0", protocol), db.table + "_1");
    }

    @ParameterizedTest
    @CsvSource({
        "QUEUE, KEEPER, MOVE PARTITION",
        "KEEPER, QUEUE, MOVE PARTITION",
        "QUEUE, QUEUE, INSERT INTO LEDGER",
        "QUEUE, KEEPER, RENAME TABLE"
    })
    void aLoadThatDiesBetweenTheCheckAndTheCloseLandsOnce(Protocol from, Protocol to, String diesAt) throws Exception {
        warehouse.withViews();
        LockClient operator = client("_0", from);
        operator.check();
        FaultProxy slow = db.proxy();
        Gate closing =
                slow.holdRequest(sql -> sql.startsWith("ALTER TABLE `" + db.database + "`.`" + db.table + "_0`"));
        var migration = CompletableFuture.supplyAsync(
                () -> migrate(client(slow.url(), "_0", from), "_1", to), task -> new Thread(task).start());
        closing.awaitArrival();

        FaultProxy dying = db.proxy();
        Gate last = dying.holdRequest(sql -> diesAt.endsWith("LEDGER")
                ? sql.startsWith("INSERT") && sql.contains("'loaded'")
                : sql.contains(diesAt));
        Loader loader = db.closing(new Loader(client(dying.url(), "_0", from)));
        new Thread(new FutureTask<>(() -> loader.load(request, file))).start();
        last.awaitArrival();
        dying.cut();
        operator.list("*").forEach(claim -> operator.forceRelease(claim.name()));
        closing.open();
        Fixture.get(migration);
        // Even that statement may still arrive.
        last.open();
        last.awaitDone();

        Loader next = db.closing(new Loader(client("_1", to)));
        next.cleanup("*");
        assertThat(next.load(request, file).skipped()).isEqualTo(!diesAt.equals("RENAME TABLE"));
        assertThat(warehouse.numbers("events")).isEqualTo(Warehouse.range(0, 4));
        assertThat(warehouse.numbers("copy")).isEqualTo(Warehouse.range(0, 4));
        assertThat(warehouse.sql("SHOW TABLES FROM " + db.database + " LIKE '" + db.table + "%\\\\_load\\\\_%'"))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"QUEUE, KEEPER", "KEEPER, QUEUE", "KEEPER, KEEPER"})
    void aDeadHolderIsSucceededAsIfNothingHadMoved(Protocol from, Protocol to) throws Exception {
        LockClient old = client("_0", from);
        Rows rows = Rows.create(db);
        rows.stall();
        FaultProxy dying = db.proxy();
        rows.delete(
                0, client(dying.url(), "_0", from).acquire(db.brief(ODD.get(0))).guard());
        dying.cut();
        for (String name : List.of("forced", "succeeded")) {
            client("_0", from).acquire(db.request(name));
            old.forceRelease(name);
        }
        tokenOf(old, "succeeded");
        await().until(() -> old.list("*").stream().allMatch(claim -> claim.state() == LockInfo.State.STALE));
        rows.resume();

        // This run ends when the old table has just been closed.
        FaultProxy crashing = db.proxy();
        crashing.dropReply(sql -> sql.startsWith("ALTER TABLE `" + db.database + "`.`" + db.table + "_0`")
                && !sql.contains("TO closing"));
        assertThatThrownBy(() -> migrate(client(crashing.url(), "_0", from), "_1", to))
                .isInstanceOf(LockStoreException.class);
        migrate(old, "_1", to);

        LockClient fresh = client("_1", to);
        assertThat(fresh.list("*"))
                .extracting(LockInfo::name, LockInfo::state)
                .containsExactly(tuple(ODD.get(0), LockInfo.State.STALE));
        assertThat(rows.unfinishedMutations()).isOne();
        for (String name : List.of(ODD.get(0), "forced")) {
            assertThat(wasAbandoned(fresh, name)).as(name).isTrue();
            assertThat(wasAbandoned(fresh, name)).as("%s again", name).isFalse();
        }
        assertThat(wasAbandoned(fresh, "succeeded")).isFalse();
        assertThat(rows.unfinishedMutations()).isZero();
        assertThat(rows.count()).isEqualTo(5);
    }

    private boolean wasAbandoned(LockClient client, String name) throws InterruptedException {
        try (Lease lease = client.acquire(db.request(name))) {
            return lease.abandoned();
        }
    }
}
