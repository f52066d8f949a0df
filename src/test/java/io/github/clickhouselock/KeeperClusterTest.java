package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Names;
import io.github.clickhouselock.support.Statements;
import java.net.URI;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code keeper} behind proxies and balancers, and on servers that fail in their own ways. */
class KeeperClusterTest {
    private static final Predicate<String> RENEWAL =
            Statements.WRITE.and(sql -> sql.contains("revision = revision + 1"));
    private static final Predicate<String> UPDATE = Statements.WRITE.and(sql -> sql.contains("throwIf"));

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.KEEPER);

    private final FaultProxy proxy = db.proxy();
    private final String second = Fixture.cluster().server(1).url();

    @Test
    void aSwallowedRenewalDoesNotCountThoughARivalRaisesTheRevision() throws Exception {
        Lease lease = db.client("holder", proxy).acquire(db.request("sales"));
        LockClient rival = db.client("rival");
        proxy.rewrite(sql -> {
            if (!RENEWAL.test(sql)) {
                return sql;
            }
            rival.acquireAsync(db.request("sales"));
            await().until(() -> !rival.status("sales").waiters().isEmpty());
            return "SELECT 1 FORMAT Null";
        });
        Duration before = lease.remaining();
        assertThatThrownBy(lease::renew).isInstanceOf(LockStoreException.class).hasMessageContaining("acknowledged");
        assertThat(lease.remaining()).isLessThan(before);
    }

    @Test
    void anEarlierRenewalThatLandsLateDoesNotStandInForASwallowedOne() throws Exception {
        Lease lease = db.client("holder", proxy).acquire(db.request("sales"));
        Gate first = proxy.dropRequest(RENEWAL);
        assertThatThrownBy(lease::renew).isInstanceOf(LockStoreException.class);
        String late = first.awaitArrival();
        proxy.rewrite(sql -> RENEWAL.test(sql) ? late : sql);
        assertThatThrownBy(lease::renew).isInstanceOf(LockStoreException.class).hasMessageContaining("acknowledged");
    }

    // A bucket with many claims is compared by their hash.
    @ParameterizedTest
    @ValueSource(ints = {0, 30})
    void aSwallowedReleaseIsNoBaseForAnUpdateThatErasesARival(int otherClaims) throws Exception {
        List<String> names = Names.inBucket(0, "n").limit(2 + otherClaims).toList();
        LockClient client = db.client("a", proxy);
        for (String other : names.subList(2, names.size())) {
            client.acquire(db.request(other));
        }
        Lease lease = client.acquire(db.request(names.get(0)));
        Gate release = proxy.swallow(UPDATE);
        lease.close();
        release.awaitDone();
        Lease rivals = db.client("b").acquire(db.request(names.get(1)));
        assertThat(client.tryAcquire(LockRequest.of(names.get(1)))).isEmpty();
        rivals.renew();
    }

    @Test
    void waitersThatWriteBeforeEachOfTheHoldersStatementsCannotStarveItAndKeepTheirPlaces() throws Exception {
        Lease lease = db.client("holder", proxy).acquire(db.request("sales"));
        LockClient observer = db.client("observer");
        for (String waiter : List.of("w1", "w2")) {
            db.client(waiter).acquireAsync(db.request("sales").withLease(Duration.ofSeconds(3)));
            await().until(() -> observer.status("sales").waiters().stream()
                    .anyMatch(info -> info.owner().equals(waiter)));
        }
        List<LockInfo> line = observer.status("sales").waiters();
        String revision = db.server.query("SELECT revision FROM " + db.qualified());
        await().until(() -> observer.status("sales")
                .waiters()
                .get(1)
                .expiresAt()
                .isAfter(line.get(1).expiresAt().plusSeconds(2)));
        assertThat(db.server.query("SELECT revision FROM " + db.qualified()))
                .as("after heartbeats")
                .isEqualTo(revision);

        proxy.rewrite(sql -> {
            observer.acquireAsync(db.request("sales").withTimeout(Duration.ofMillis(1)))
                    .handle((never, busy) -> busy)
                    .join();
            return sql;
        });
        proxy.clearStatements();
        lease.renew();
        assertThat(proxy.statements().stream().filter(Statements.WRITE)).hasSizeLessThan(4);
        assertThat(observer.status("sales").waiters().subList(0, 2))
                .extracting(LockInfo::since)
                .containsExactly(line.get(0).since(), line.get(1).since());
    }

    @ParameterizedTest
    @ValueSource(strings = {"202", "999", "516", "silence"})
    void aServerThatFailsInItsOwnWayIsLeftForTheNext(String failure) throws Exception {
        LockClient client =
                db.closing(db.builder(proxy.url() + "," + URI.create(second).getAuthority())
                        .requestTimeout(Duration.ofHours(1))
                        .build());

        Lease lease = client.acquire(db.request("held"));
        if (failure.equals("silence")) {
            proxy.silence();
        } else {
            proxy.rewrite(sql -> "SELECT throwIf(1, 'Connection loss', toInt16(" + failure
                    + ")) SETTINGS allow_custom_error_code_in_throwif=1");
        }
        client.acquire(db.request("sales")).close();
        lease.renew();
    }

    @Test
    void aWriteThatHangsOnOneServerDoesNotUseUpTheTimeout() throws Exception {
        LockClient client =
                db.closing(db.builder(proxy.url() + "," + URI.create(second).getAuthority())
                        .requestTimeout(Duration.ofHours(1))
                        .build());
        proxy.holdRequest(UPDATE);
        client.acquire(db.request("sales")).close();
    }

    @Test
    void aFirstStartWorksThroughABalancerThatSendsEachRequestToTheNextServer() throws Exception {
        AtomicInteger requests = new AtomicInteger();
        proxy.rewrite(sql -> {
            proxy.target(requests.incrementAndGet() % 2 == 0 ? second : db.server.url());
            return sql;
        });
        LockClient client = db.closing(db.builder(proxy.url()).build());
        client.check();
        for (String expected : Arrays.asList(null, "kept")) {
            try (Lease lease = client.acquire(db.request("sales"))) {
                assertThat(lease.readState()).isEqualTo(expected);
                lease.writeState("kept");
            }
        }
    }
}
