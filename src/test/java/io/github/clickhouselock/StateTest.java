package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.clickhouse.jdbc.DataSourceImpl;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Statements;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The text stored with a lock: the next holder reads the last acknowledged write. */
class StateTest {
    private static final Predicate<String> STATE_WRITE =
            Pattern.compile("^(INSERT|ALTER) .*_state`").asPredicate();
    private static final String LARGEST = "'\\\0?🔒".repeat(8 * 1024);
    private static final long FAR_AHEAD = 9_000_000_000_000_000L;

    @RegisterExtension
    final Fixture queue = new Fixture(Protocol.QUEUE);

    @RegisterExtension
    final Fixture keeper = new Fixture(Protocol.KEEPER);

    @RegisterExtension
    final Fixture classic = new Fixture(Protocol.CLASSIC);

    private Fixture under(Protocol protocol) {
        return protocol == Protocol.QUEUE ? queue : keeper;
    }

    private static void write(LockClient client, String text) throws InterruptedException {
        try (Lease lease = client.acquire(LockRequest.of("sales"))) {
            lease.writeState(text);
            assertThat(lease.readState()).isEqualTo(text);
        }
    }

    private static String read(LockClient client) throws InterruptedException {
        try (Lease lease = client.acquire(LockRequest.of("sales"))) {
            return lease.readState();
        }
    }

    private static void storeTokenFarAhead(Fixture db) throws InterruptedException {
        assertThat(read(db.client("creator"))).isNull();
        db.server.query("INSERT INTO " + db.qualified() + "_state "
                + (db.protocol == Protocol.QUEUE
                                ? "(name, token, count, value, version) SELECT 'sales', %1$d, 1, 'old', bitShiftLeft(toUInt128(%1$d), 64) + 1"
                                : "SELECT 'sales', %d, 1, 'old'")
                        .formatted(FAR_AHEAD));
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void anyTextRoundTrips(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient writer = db.client("writer");
        LockClient reader = db.closing(db.builder(
                        protocol == Protocol.KEEPER
                                ? Fixture.cluster().server(1).url()
                                : db.server.url())
                .build());
        assertThat(read(reader)).isNull();
        for (String text : Arrays.asList("", null, "\0 'a' \"b\" \\N ? {c:d} -- /* \n\t🔒\0", LARGEST)) {
            write(writer, text);
            assertThat(read(reader)).isEqualTo(text);
        }
        try (Lease other = reader.acquire(db.request("sales").withKey("it's"))) {
            assertThat(other.readState()).isNull();
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aRefusedWriteChangesNothing(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        LockClient client = db.client("a");
        Lease lease = client.acquire(db.request("sales"));
        lease.writeState("first");
        lease.writeState("kept");
        assertThatThrownBy(() -> lease.writeState(LARGEST + "x"))
                .isInstanceOf(IllegalArgumentException.class)
                .hasMessageContaining("65537 bytes");
        assertThatThrownBy(() -> lease.writeState("\uD83D")).isInstanceOf(IllegalArgumentException.class);
        assertThat(lease.readState()).isEqualTo("kept");
        lease.close();
        assertThatThrownBy(() -> lease.writeState("closed")).isInstanceOf(IllegalStateException.class);
        for (LockRequest request : List.of(
                db.request("sales").withMode(LockMode.SHARED),
                db.request("sales").withPermits(2))) {
            try (Lease sharer = client.acquire(request)) {
                assertThatThrownBy(() -> sharer.writeState("shared")).hasMessageContaining("Only the exclusive holder");
                assertThat(sharer.readState()).isEqualTo("kept");
            }
        }
        assertThat(read(client)).isEqualTo("kept");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aLateWriteNeitherHidesItsSuccessorsNorIsAcknowledged(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        FaultProxy proxy = db.proxy();
        LockClient next = db.client("next");
        // The first late write would create the lock's row, and the second would change it.
        for (String text : List.of("first", "second")) {
            Lease stale = db.client("stale", proxy).acquire(db.request("sales"));
            stale.readState();
            Gate late = proxy.holdRequest(STATE_WRITE);
            CompletableFuture<Void> written = CompletableFuture.runAsync(() -> stale.writeState("stale"));
            late.awaitArrival();
            next.forceRelease("sales");
            write(next, text);
            late.open();
            assertThatThrownBy(() -> get(written)).hasCauseInstanceOf(LockLostException.class);
            assertThat(read(next)).isEqualTo(text);
        }
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aForcedHolderThatFindsItsSuccessorsWriteDoesNotRiseAboveIt(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        Lease stale = db.client("stale").acquire(db.request("sales"));
        LockClient next = db.client("next");
        next.forceRelease("sales");
        write(next, "next");
        assertThatThrownBy(() -> stale.writeState("stale")).isInstanceOf(LockLostException.class);
        assertThat(read(next)).isEqualTo("next");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aLateWriteDoesNotChangeTheValueInMidHold(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        Lease stale = db.client("stale").acquire(db.request("sales"));
        stale.writeState("acknowledged");
        LockClient next = db.client("next");
        next.forceRelease("sales");
        try (Lease lease = next.acquire(db.request("sales"))) {
            assertThat(lease.readState()).isEqualTo("acknowledged");
            assertThatThrownBy(() -> stale.writeState("late")).isInstanceOf(LockLostException.class);
            assertThat(lease.readState()).isEqualTo("acknowledged");
            lease.writeState("next");
        }
        assertThat(read(next)).isEqualTo("next");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aRenewalFromBeforeTheWriteDoesNotAcknowledgeIt(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        FaultProxy proxy = db.proxy();
        Lease stale = db.client("stale", proxy).acquire(db.request("sales"));
        stale.writeState("acknowledged");
        Gate renewalWrite = proxy.holdReply(Statements.WRITE);
        CompletableFuture<Void> unused = CompletableFuture.runAsync(stale::renew);
        renewalWrite.awaitArrival();
        Gate renewalRead = proxy.holdReply(Statements.READ);
        renewalWrite.open();
        renewalRead.awaitArrival();
        LockClient next = db.client("next");
        next.forceRelease("sales");
        next.acquire(db.request("sales")).close();
        Gate readBack = proxy.holdReply(sql -> sql.contains("hex(value)"));
        CompletableFuture<Void> written = new CompletableFuture<Void>()
                .completeAsync(
                        () -> {
                            stale.writeState("late");
                            return null;
                        },
                        task -> new Thread(task).start());
        readBack.awaitArrival();
        readBack.open();
        assertThat(read(next)).isEqualTo("late");
        renewalRead.open();
        assertThatThrownBy(() -> get(written)).hasCauseInstanceOf(LockLostException.class);
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void aSwallowedWriteIsNotAcknowledgedAndALostReplyIsHarmless(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        FaultProxy proxy = db.proxy();
        LockClient client = db.client("a", proxy);
        assertThat(read(client)).isNull();
        Gate lostReply = proxy.dropReply(STATE_WRITE);
        write(client, "kept");
        lostReply.awaitDone();
        try (Lease lease = client.acquire(db.request("sales"))) {
            proxy.rewrite(sql -> STATE_WRITE.test(sql) ? "SELECT 1 WHERE 0" : sql);
            assertThatThrownBy(() -> lease.writeState("swallowed")).isInstanceOf(LockStoreException.class);
            proxy.rewrite(sql -> sql);
            assertThat(lease.readState()).isEqualTo("kept");
        }
        assertThat(read(client)).isEqualTo("kept");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void itOutlivesTheLockTableAndAStoredTokenFarAheadOfTheClock(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        storeTokenFarAhead(db);
        String last = "old";
        for (String text : List.of("first", "second")) {
            try (LockClient client = db.builder(db.server.url()).build()) {
                assertThat(read(client)).isEqualTo(last);
                write(client, text);
                assertThat(read(client)).isEqualTo(text);
            }
            db.server.query("DROP TABLE " + db.qualified() + " SYNC");
            last = text;
        }
        assertThat(read(db.client("last"))).isEqualTo("second");
    }

    @Test
    void twoHoldersThatRiseAboveTheSameStoredTokenKeepTheirOrder() throws Exception {
        storeTokenFarAhead(queue);
        queue.server.query("TRUNCATE TABLE " + queue.qualified());
        FaultProxy operator = queue.proxy();
        LockClient next = queue.client("next", operator);
        Lease stale = queue.client("stale").acquire(queue.request("sales"));
        // The tombstone has the token from before the rise, and hides the row that records it.
        Gate tombstone = operator.holdRequest(Statements.writes("forced"));
        CompletableFuture<?> forced = CompletableFuture.runAsync(() -> next.forceRelease("sales"));
        tombstone.awaitArrival();
        stale.readState();
        tombstone.open();
        get(forced);
        queue.server.query("OPTIMIZE TABLE " + queue.qualified() + " FINAL");
        write(next, "next");
        assertThatThrownBy(() -> stale.writeState("stale")).isInstanceOf(LockLostException.class);
        queue.server.query("OPTIMIZE TABLE " + queue.qualified() + "_state FINAL");
        assertThat(read(next)).isEqualTo("next");
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void itWorksThroughConnectionsThatDoNotUnwrap(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        Properties login = new Properties();
        login.setProperty("user", db.server.username());
        login.setProperty("password", db.server.password());
        DataSource pool = wrapped(DataSource.class, new DataSourceImpl("jdbc:clickhouse:" + db.server.url(), login));
        LockClient client = db.closing(LockClient.builder()
                .dataSource(pool)
                .database(db.database)
                .table(db.table)
                .protocol(protocol)
                .build());
        for (String text : Arrays.asList(LARGEST, null, "?")) {
            write(client, text);
            assertThat(read(client)).isEqualTo(text);
        }
    }

    private static <T> T wrapped(Class<T> type, T target) {
        return type.cast(Proxy.newProxyInstance(
                StateTest.class.getClassLoader(), new Class<?>[] {type}, (proxy, method, arguments) -> {
                    if (method.getName().equals("isWrapperFor")) {
                        return false;
                    }
                    try {
                        Object result = method.invoke(target, arguments);
                        return result instanceof Connection bare ? wrapped(Connection.class, bare) : result;
                    } catch (InvocationTargetException e) {
                        throw e.getCause();
                    }
                }));
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void itsTableIsMadeOnlyOnRequestAndCreateTableFalseGivesTheDdl(Protocol protocol) throws Exception {
        Fixture db = under(protocol);
        try (LeaseGroup group = db.client("a").acquireAll(List.of(db.request("sales"), db.request("stock")))) {
            db.server.query("SELECT " + group.lease("sales").guard());
        }
        LockClient client =
                db.closing(db.builder(db.server.url()).createTable(false).build());
        Throwable refusal = catchThrowable(() -> read(client));
        assertThat(refusal).isInstanceOf(LockStoreException.class).hasMessageContaining("createTable is false");
        assertThat(db.server.query("SELECT count() FROM system.tables WHERE database = '" + db.database
                        + "' AND startsWith(name, '" + db.table + "_')"))
                .isEqualTo("0");
        db.server.query(refusal.getMessage().substring(refusal.getMessage().indexOf("CREATE TABLE")));
        write(client, "text");
        assertThat(read(client)).isEqualTo("text");
    }

    @Test
    void classicRefusesIt() throws Exception {
        try (Lease lease = classic.client("a").acquire(classic.request("sales"))) {
            assertThatThrownBy(lease::readState).isInstanceOf(UnsupportedOperationException.class);
            assertThatThrownBy(() -> lease.writeState("text"))
                    .isInstanceOf(UnsupportedOperationException.class)
                    .hasMessageContaining("classic");
        }
    }
}
