package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.store.keeper.Bucket;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Names;
import io.github.clickhouselock.support.Statements;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A client that is so far away that others write its row while each of its own writes is on its way. */
class KeeperFairnessTest {
    private static final String NAME = "sales";
    private static final String NEIGHBOUR = Names.neighbourOf(NAME, "n");

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.KEEPER);

    private final FaultProxy proxy = db.proxy();
    private final LockClient far = db.client("far", proxy);
    private final LockClient near = db.client("near");

    // Or a closing client's last writes would call on rivals that are closed already.
    @AfterEach
    void endTheRace() {
        proxy.rewrite(sql -> sql);
    }

    private void beforeEachWrite(Runnable rivals) {
        far.check();
        proxy.rewrite(sql -> {
            if (Statements.WRITE.test(sql)) {
                rivals.run();
            }
            return sql;
        });
    }

    private void loseEveryRaceToANeighbour() {
        beforeEachWrite(() -> near.acquireAsync(db.request(NEIGHBOUR)).join().close());
    }

    private int statementsOfTenCycles(String name) throws Exception {
        proxy.clearStatements();
        for (int i = 0; i < 10; i++) {
            far.acquire(db.request(name).withTimeout(Duration.ofSeconds(10))).close();
        }
        return proxy.statements().size();
    }

    @Test
    void aFreeLockBesideABusyOneCostsAtMostThreeTimesTheStatements() throws Exception {
        loseEveryRaceToANeighbour();

        assertThat(statementsOfTenCycles(NAME)).isLessThanOrEqualTo(3 * statementsOfTenCycles("elsewhere"));
    }

    @Test
    void aReleaseBesideABusyLockHasFreedItsOwnWithinThreeWrites() throws Exception {
        Lease lease = far.acquire(db.request(NAME));
        loseEveryRaceToANeighbour();
        proxy.clearStatements();

        lease.close();

        await().until(() -> near.status(NAME).holders().isEmpty());
        assertThat(proxy.statements()).filteredOn(Statements.WRITE).hasSizeLessThanOrEqualTo(3);
    }

    @Test
    void itIsServedInOrderOfArrivalAmongThreeNearClients() throws Exception {
        Map<LockClient, CompletableFuture<Lease>> asking = new HashMap<>();
        Stream.of(near, db.client("second"), db.client("third"))
                .forEach(client -> asking.put(client, client.acquireAsync(db.request(NAME))));
        awaitLineOf(3);
        List<LockClient> served = new CopyOnWriteArrayList<>();
        Runnable nextTurn = () -> {
            synchronized (asking) {
                await().until(() -> isFarFirst() || asking.values().stream().anyMatch(CompletableFuture::isDone));
                for (LockClient client : new ArrayList<>(asking.keySet())) {
                    if (asking.get(client).isDone()) {
                        asking.get(client).join().close();
                        served.add(client);
                        asking.put(client, client.acquireAsync(db.request(NAME)));
                        awaitLineOf(3);
                        return;
                    }
                }
            }
        };
        beforeEachWrite(nextTurn);

        CompletableFuture<Lease> wait = far.acquireAsync(db.request(NAME));
        await().until(() -> served.size() > 10 || line().contains("far"));
        int whileJoining = served.size();
        while (!isFarFirst() && served.size() <= 20) {
            nextTurn.run();
        }

        assertThat(whileJoining).isLessThanOrEqualTo(3);
        assertThat(get(wait).isValid()).isTrue();
        assertThat(served.subList(whileJoining, served.size()))
                .hasSizeLessThanOrEqualTo(3)
                .doesNotHaveDuplicates();
    }

    @Test
    void manyLocksAtOnceGoOnComparingForLongerAndStillGetThrough() throws Exception {
        List<String> names = Names.inBucket(Bucket.of(NAME), "bulk").limit(150).toList();
        loseEveryRaceToANeighbour();

        List<CompletableFuture<Lease>> waits =
                names.stream().map(name -> far.acquireAsync(db.request(name))).toList();

        for (CompletableFuture<Lease> wait : waits) {
            assertThat(get(wait).isValid()).isTrue();
        }
        assertThat(proxy.statements().stream()
                        .filter(Statements.WRITE)
                        .filter(sql -> sql.split("bulk").length > names.size() / 2)
                        .takeWhile(Statements.PATCH.negate()))
                .hasSizeBetween(3, 6);
    }

    @Test
    void singleTriesGuardsAndForceReleasesGetThroughToo() throws Exception {
        loseEveryRaceToANeighbour();
        LockRequest patient = db.request(NAME);
        try (Lease guarded = far.acquire(patient)) {
            assertThat(db.server.query("SELECT " + guarded.guard())).isEqualTo("1");
        }
        await().until(() -> line().isEmpty());
        await().ignoreExceptionsInstanceOf(LockStoreException.class).until(() -> {
            far.acquire(db.tryOnce(NAME)).close();
            return true;
        });

        Lease stuck = near.acquire(patient);
        far.forceRelease(NAME);

        assertThatThrownBy(stuck::renew).isInstanceOf(LockLostException.class);
        assertThat(far.acquire(patient).abandoned()).isTrue();
    }

    @Test
    void patchesThatAreRepeatedAfterTheReleaseBringNoHolderBack() throws Exception {
        loseEveryRaceToANeighbour();
        far.acquire(db.request(NAME)).close();
        await().until(() -> line().isEmpty());

        for (String sql : proxy.statements().stream()
                .filter(each -> each.startsWith("ALTER"))
                .toList()) {
            try {
                db.server.query(sql);
            } catch (RuntimeException refused) {
                assertThat(refused).hasMessageContaining("throwIf");
            }
            assertThat(near.status(NAME).holders()).isEmpty();
        }
    }

    /** The owners of the holder and the waiters, in order. */
    private List<String> line() {
        LockStatus status = near.status(NAME);
        return Stream.concat(status.holders().stream(), status.waiters().stream())
                .map(LockInfo::owner)
                .toList();
    }

    private boolean isFarFirst() {
        return line().indexOf("far") == 0;
    }

    private void awaitLineOf(int nearClients) {
        await().until(() ->
                line().stream().filter(owner -> !owner.equals("far")).count() == nearClients);
    }
}
