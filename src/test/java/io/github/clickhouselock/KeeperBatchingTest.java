package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.store.keeper.Bucket;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Names;
import io.github.clickhouselock.support.Statements;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Updates of many buckets in one statement, and what they must not cost. */
class KeeperBatchingTest {
    private static final Predicate<String> UPDATE = Statements.WRITE.and(sql -> sql.contains("throwIf"));

    @RegisterExtension
    final Fixture db = new Fixture(Protocol.KEEPER);

    private final FaultProxy proxy = db.proxy();
    private final LockClient client = db.client("a", proxy);
    private final List<String> names =
            IntStream.range(0, 200).mapToObj(i -> "n" + i).toList();

    private List<CompletableFuture<Lease>> tryAll(List<String> wanted) {
        return wanted.stream()
                .map(name -> client.acquireAsync(db.tryOnce(name)))
                .toList();
    }

    private void cycleAll(List<String> wanted) throws Exception {
        List<Lease> leases =
                tryAll(wanted).stream().map(CompletableFuture::join).toList();
        for (CompletableFuture<Void> closed :
                leases.stream().map(Lease::closeAsync).toList()) {
            get(closed);
        }
    }

    @Test
    void bucketsThatAreDueTogetherShareStatements() throws Exception {
        cycleAll(names);
        proxy.clearStatements();

        cycleAll(names);

        assertThat(proxy.statements()).hasSizeLessThan(Bucket.COUNT);
        assertThat(client.list("*")).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aRivalInOneBucketKeepsItsLockAndCostsTheOthersNothing(boolean afterASwallowedRelease) throws Exception {
        cycleAll(names);
        if (afterASwallowedRelease) {
            // The rival then writes the very revision that this client believes to be its own.
            String neighbour = Names.neighbourOf("n199", "x");
            Lease lease = client.acquire(db.request(neighbour));
            proxy.swallow(UPDATE);
            lease.close();
        }
        Lease rivals = db.client("b").acquire(db.request("n199"));
        Gate first = proxy.holdRequest(UPDATE);
        client.acquireAsync(db.request("first"));
        first.awaitArrival();

        List<CompletableFuture<Lease>> tries = tryAll(names);
        first.open();

        assertThatThrownBy(() -> get(tries.get(199))).hasCauseInstanceOf(LockTimeoutException.class);
        for (CompletableFuture<Lease> other : tries.subList(0, 199)) {
            assertThat(get(other).isValid()).isTrue();
        }
        rivals.renew();
    }

    @Test
    void aBucketWhoseEveryUpdateIsTooLateHoldsUpNeitherTheOthersNorTheirRenewals() throws Exception {
        cycleAll(names);
        int hot = Bucket.of("n0");
        List<String> calm =
                names.stream().filter(name -> Bucket.of(name) != hot).toList();
        proxy.rewrite(sql -> {
            if (UPDATE.test(sql)) {
                db.server.query(
                        "ALTER TABLE " + db.qualified() + " UPDATE revision = revision + 1 WHERE bucket = " + hot);
            }
            return sql;
        });

        CompletableFuture<Lease> starved = client.acquireAsync(db.request("n0"));
        List<Lease> others = tryAll(calm).stream().map(CompletableFuture::join).toList();

        others.get(0).renew();
        assertThat(starved).isNotDone();
    }

    @Test
    void moreClaimsThanOneStatementCanCarryAreAllGranted() throws Exception {
        cycleAll(names);

        cycleAll(IntStream.range(0, 600).mapToObj(i -> "é".repeat(500) + i).toList());

        assertThat(client.list("*")).isEmpty();
    }
}
