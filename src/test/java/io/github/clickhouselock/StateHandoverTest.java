package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Statements;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a holder reads is the last acknowledged write, and no earlier holder changes it afterwards. */
class StateHandoverTest {

    @RegisterExtension
    final Fixture queue = new Fixture(Protocol.QUEUE);

    @RegisterExtension
    final Fixture keeper = new Fixture(Protocol.KEEPER);

    @RegisterExtension
    final Fixture memory = Fixture.inMemory();

    private Fixture under(String store) {
        return Map.of("queue", queue, "keeper", keeper, "memory", memory).get(store);
    }

    private static String read(LockClient client, LockRequest request) throws InterruptedException {
        try (Lease lease = client.acquire(request)) {
            return lease.readState();
        }
    }

    @ParameterizedTest
    @CsvSource({
        "queue,v1,EXCLUSIVE",
        "keeper,v1,EXCLUSIVE",
        "memory,v1,EXCLUSIVE",
        "queue,,EXCLUSIVE",
        "keeper,,EXCLUSIVE",
        "queue,v1,SHARED",
        "keeper,v1,SHARED",
        "memory,,SHARED"
    })
    void whatALaterHolderHasReadIsNotChangedByAnEarlierOne(String store, String first, LockMode readerMode)
            throws Exception {
        Fixture db = under(store);
        Lease stale = db.client("stale").acquire(db.request("sales"));
        stale.readState();
        if (first != null) {
            stale.writeState(first);
        }
        LockClient next = db.client("next");
        next.forceRelease("sales");
        assertThat(read(next, db.request("sales").withMode(readerMode))).isEqualTo(first);

        assertThatThrownBy(() -> stale.writeState("stale")).isInstanceOf(LockLostException.class);

        assertThat(read(next, db.request("sales"))).isEqualTo(first);
    }

    @ParameterizedTest
    @ValueSource(strings = {"queue", "keeper"})
    void aFailedWriteThatLandsAfterAnOrderlyReleaseChangesNothingThatWasRead(String store) throws Exception {
        Fixture db = under(store);
        FaultProxy proxy = db.proxy();
        List<String> late = new CopyOnWriteArrayList<>();
        LockClient next = db.client("next");
        assertThat(read(next, db.request("sales"))).isNull();
        try (Lease lease = db.client("first", proxy).acquire(db.request("sales"))) {
            lease.writeState("v1");
            proxy.rewrite(sql -> Statements.WRITES_STATE.test(sql) && late.add(sql) ? "SELECT 1 WHERE 0" : sql);
            assertThatThrownBy(() -> lease.writeState("late")).isInstanceOf(LockStoreException.class);
        }
        assertThat(read(next, db.request("sales"))).isEqualTo("v1");

        db.server.query(late.get(late.size() - 1));

        assertThat(read(next, db.request("sales"))).isEqualTo("v1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"queue", "keeper", "memory"})
    void sharersReadInAnyOrder(String store) throws Exception {
        Fixture db = under(store);
        try (Lease writer = db.client("writer").acquire(db.request("sales"))) {
            writer.writeState("v1");
        }
        LockRequest shared = db.request("sales").withMode(LockMode.SHARED);
        try (Lease older = db.client("a").acquire(shared);
                Lease younger = db.client("b").acquire(shared)) {
            assertThat(younger.readState()).isEqualTo("v1");
            assertThat(older.readState()).isEqualTo("v1");
        }
    }

    // The lagging server has the grant in its lock table, and a copy of the state from before the write.
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aHolderThatIsHandedTheLockReadsTheLastWriteFromALaggingServer(boolean lingers) throws Exception {
        FaultProxy proxy = keeper.proxy();
        LockClient client = keeper.client("a", proxy);
        LockRequest request = keeper.request("sales").withLinger(Duration.ofMillis(lingers ? 100 : 0));
        try (Lease lease = client.acquire(keeper.request("sales"))) {
            lease.writeState("14");
        }
        keeper.server.query("CREATE TABLE " + keeper.qualified() + "_lagging ENGINE = Memory AS SELECT * FROM "
                + keeper.qualified() + "_state");

        // The lock is handed on only within 100 ms of its grant, which a busy machine can miss.
        await().pollInSameThread().atMost(Duration.ofMinutes(1)).until(() -> {
            Lease writer = client.acquire(request);
            CompletableFuture<Lease> waiter = lingers ? null : client.acquireAsync(request);
            writer.writeState("15");
            writer.close();
            try (Lease reader = lingers ? client.acquire(request) : Fixture.get(waiter)) {
                if (!reader.id().startsWith(writer.id() + ".")) {
                    return false;
                }
                proxy.rewrite(sql -> sql.startsWith("SELECT") ? sql.replace("_state`", "_lagging`") : sql);
                assertThat(reader.readState()).isEqualTo("15");
                return true;
            }
        });
    }
}
