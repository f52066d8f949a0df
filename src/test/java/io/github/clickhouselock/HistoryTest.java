package io.github.clickhouselock;

import static io.github.clickhouselock.LockHistoryEntry.Outcome.BUSY;
import static io.github.clickhouselock.LockHistoryEntry.Outcome.DETACHED;
import static io.github.clickhouselock.LockHistoryEntry.Outcome.FAILED;
import static io.github.clickhouselock.LockHistoryEntry.Outcome.LOST;
import static io.github.clickhouselock.LockHistoryEntry.Outcome.RELEASED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warnings;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HistoryTest {
    private static final Duration MONTH = Duration.ofDays(30);

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private LockClient keeping(String url, String owner) {
        return db.closing(db.builder(url).owner(owner).history(MONTH).build());
    }

    /** Its writes outlast any gate. */
    private LockClient keepingWithPatience(FaultProxy proxy) {
        return db.closing(db.builder(proxy.url())
                .history(MONTH)
                .requestTimeout(Duration.ofHours(1))
                .build());
    }

    private static boolean isWrite(String sql) {
        return sql.startsWith("INSERT") && sql.contains("_history");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void eachFinishedHoldAndFailedWaitLeavesOneRow(boolean inMemory) throws Exception {
        String url = inMemory ? "memory:history" : db.server.url();
        LockClient client = keeping(url, "o'wner");
        String odd = "sales:'\\\n{é}";
        Lease first = client.acquire(db.request(odd));
        assertThat(client.tryAcquire(LockRequest.of(odd).withTimeout(Duration.ofMillis(200))))
                .isEmpty();
        assertThatThrownBy(() -> client.acquire(db.request(odd).withPermits(2)))
                .isInstanceOf(IllegalArgumentException.class);
        first.close();
        first.close();
        Instant between = Instant.now();
        Lease forced = client.acquire(db.request("sales"));
        client.forceRelease("sales");
        assertThatThrownBy(forced::renew).isInstanceOf(LockLostException.class);
        assertThatThrownBy(forced::close).isInstanceOf(LockLostException.class);
        client.acquire(db.request("salesmen").withReleaseOnClose(false)).close();

        List<LockHistoryEntry> all = client.history("*", Instant.MIN);

        assertThat(all)
                .extracting(LockHistoryEntry::name, LockHistoryEntry::outcome)
                .containsExactly(
                        tuple(odd, BUSY),
                        tuple(odd, FAILED),
                        tuple(odd, RELEASED),
                        tuple("sales", LOST),
                        tuple("salesmen", DETACHED));
        assertThat(all).extracting(LockHistoryEntry::owner).containsOnly("o'wner");
        assertThat(all.get(0).token()).isNull();
        assertThat(all.get(0).waited()).isGreaterThanOrEqualTo(Duration.ofMillis(200));
        assertThat(all.get(2).token()).isEqualTo(first.token().getAsLong());
        assertThat(all.get(2).held()).isGreaterThanOrEqualTo(Duration.ofMillis(200));
        LockClient reader = db.closing(db.builder(url).build());
        assertThat(reader.history("sales", Instant.EPOCH)).isEqualTo(all.subList(0, 4));
        assertThat(reader.history("sales", between)).isEqualTo(all.subList(3, 4));
    }

    @Test
    void rowsArriveInTheBackgroundAndAtCloseAndHaveTheDocumentedFormat() throws Exception {
        LockClient client = keeping(db.server.url(), "a");
        String rows = "SELECT name, owner, token > 0, waited_ms >= 0, held_ms >= 0, outcome, retention_s FROM "
                + db.qualified() + "_history ORDER BY ended_at";
        client.acquire(db.request("one")).close();
        await().ignoreExceptions().until(() -> !db.server.query(rows).isEmpty());

        client.acquire(db.request("two")).close();
        client.close();

        assertThat(db.server.query(rows))
                .isEqualTo("one\ta\t1\t1\t1\treleased\t2592000\ntwo\ta\t1\t1\t1\treleased\t2592000");
        assertThat(db.server.query("SELECT comment, engine_full FROM system.tables WHERE database = '" + db.database
                        + "' AND name = '" + db.table + "_history'"))
                .contains(
                        "clickhouse-lock history, format 1",
                        "TTL toDateTime(ended_at) + toIntervalSecond(retention_s)");
    }

    @Test
    void theManualsQueryRuns() throws Exception {
        LockClient client = keeping(db.server.url(), "a");
        client.acquire(db.request("sales:1")).close();
        client.close();
        String query = Files.readString(Path.of("docs", "deployment.md"))
                .replaceFirst("(?s).*```sql\\R(SELECT ended_at.*?)```.*", "$1");

        assertThat(db.server.query(query.replace("etl.camel_lock", db.qualified())))
                .contains("sales:1\ta\t")
                .endsWith("released");
    }

    @Test
    void withoutTheOptionNothingIsWrittenOrCreated() throws Exception {
        LockClient client = db.client("a");
        client.acquire(db.request("sales")).close();

        assertThat(client.history("*", Instant.EPOCH)).isEmpty();
        assertThat(db.server.query("EXISTS TABLE " + db.qualified() + "_history"))
                .isEqualTo("0");
        assertThatThrownBy(() -> LockClient.builder().history(Duration.ofMillis(30)))
                .hasMessageContaining("30d");
    }

    private String rowCount() {
        return db.server.query("SELECT uniqExact(id) FROM " + db.qualified() + "_history");
    }

    private static void recordBusyTries(LockClient client, int tries) {
        IntStream.range(0, tries)
                .mapToObj(i -> client.acquireAsync(LockRequest.of("held").withTimeout(Duration.ZERO))
                        .exceptionally(busy -> null))
                .toList()
                .forEach(CompletableFuture::join);
    }

    // Not the default executor, which on a small machine starts a thread for each task.
    private static CompletableFuture<Void> cycle(LockClient client, LockRequest request, AtomicInteger left) {
        return left.getAndDecrement() <= 0
                ? CompletableFuture.completedFuture(null)
                : client.acquireAsync(request)
                        .thenCompose(Lease::closeAsync)
                        .thenComposeAsync(closed -> cycle(client, request, left), ForkJoinPool.commonPool());
    }

    @Test
    @Slow
    void aHealthyTableGetsEveryRowOfARushOfHandoffs() {
        FaultProxy proxy = db.proxy();
        LockClient client = keepingWithPatience(proxy);
        // A fast machine makes this many cycles during one write, and the gate lets a slow one do the same.
        Gate firstWrite = proxy.holdRequest(HistoryTest::isWrite);
        rush(client, 20_000);
        firstWrite.open();
        rush(client, 40_000);
        client.close();

        assertThat(rowCount()).isEqualTo("60000");
    }

    private void rush(LockClient client, int cycles) {
        AtomicInteger left = new AtomicInteger(cycles);
        IntStream.range(0, 64)
                .mapToObj(i -> cycle(client, db.request("sales"), left))
                .toList()
                .forEach(CompletableFuture::join);
    }

    @Test
    void whileWritesFailFewerRowsAreKept() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient client = keeping(proxy.url(), "a");
        proxy.chaos(sql -> isWrite(sql) ? FaultProxy.Fault.DROP_REQUEST : FaultProxy.Fault.NONE);
        client.acquire(db.request("held"));
        try (Warnings warnings = new Warnings()) {
            recordBusyTries(client, 1);
            await().until(() ->
                    !warnings.containing("Could not write the history").isEmpty());

            recordBusyTries(client, 10_004);
            proxy.heal();

            await().until(() ->
                    !warnings.containing("5 rows of history were dropped").isEmpty());
            assertThat(rowCount()).isEqualTo("10000");
        }
    }

    @Test
    void aWriteThatHangsHoldsUpNoLockAndOverflowIsDroppedWithAWarning() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient client = keepingWithPatience(proxy);
        Gate write = proxy.holdRequest(HistoryTest::isWrite);
        Lease held = client.acquire(db.request("held"));
        client.acquire(db.request("first")).close();
        write.awaitArrival();

        for (int i = 0; i < 100; i++) {
            recordBusyTries(client, 1000);
        }
        recordBusyTries(client, 4);
        held.renew();
        client.acquire(db.request("last")).close();

        try (Warnings warnings = new Warnings()) {
            write.open();
            await().until(() -> rowCount().equals("100000"));
            assertThat(client.history("*", Instant.EPOCH)).hasSize(10_000);
            assertThat(warnings.containing("6 rows of history were dropped")).hasSize(1);
        }
    }

    @Test
    void aFailedWriteIsSentAgainAndCountsOnce() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient client = keeping(proxy.url(), "a");
        proxy.dropReply(HistoryTest::isWrite);

        client.acquire(db.request("sales")).close();

        await().until(() ->
                proxy.statements().stream().filter(HistoryTest::isWrite).count() == 2);
        assertThat(client.history("sales", Instant.EPOCH)).hasSize(1);
    }

    @Test
    void aTableThatCannotBeUsedFailsNoLockAndIsWarnedOfOnce() throws Exception {
        db.server.query("CREATE TABLE " + db.qualified() + "_history (other String) ENGINE = Memory");
        LockClient client = keeping(db.server.url(), "a");
        try (Warnings warnings = new Warnings()) {
            client.acquire(db.request("sales")).close();
            await().until(() ->
                    !warnings.containing("Could not write the history").isEmpty());
            client.acquire(db.request("sales")).close();
            client.close();

            assertThat(warnings.containing("Could not write the history")).hasSize(1);
            assertThat(warnings.containing("2 rows of history were dropped")).hasSize(1);
        }
    }

    @Test
    void onAClusterAReaderGetsTheRowsOfEveryServerThatItLists() throws Exception {
        Fixture cluster = new Fixture(Protocol.KEEPER);
        for (int server = 0; server < 2; server++) {
            try (LockClient client = cluster.builder(
                            Fixture.cluster().server(server).url())
                    .owner("on " + server)
                    .history(MONTH)
                    .build()) {
                client.acquire(db.request("sales")).close();
            }
        }

        try (LockClient reader =
                cluster.builder(Fixture.cluster().serverUrl(cluster.database)).build()) {
            assertThat(reader.history("sales", Instant.EPOCH))
                    .extracting(LockHistoryEntry::owner)
                    .containsExactly("on 0", "on 1");
        }
    }
}
