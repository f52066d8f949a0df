package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static io.github.clickhouselock.support.Statements.writes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Group commit and local handoff, and what they must not cost. */
class BatchingTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    private final FaultProxy proxy = db.proxy();
    private final LockClient client = db.client("a", proxy);

    /** Requests that are all due while one statement is in flight. */
    private List<CompletableFuture<Lease>> together(int count) {
        Gate first = proxy.holdRequest(writes("claimed"));
        client.acquireAsync(db.request("first"));
        first.awaitArrival();
        List<CompletableFuture<Lease>> waits = IntStream.range(0, count)
                .mapToObj(i -> client.acquireAsync(db.request("n" + i)))
                .toList();
        first.open();
        return waits;
    }

    @Test
    void claimsThatAreDueTogetherShareStatements() throws Exception {
        for (CompletableFuture<Lease> wait : together(200)) {
            get(wait);
        }
        assertThat(proxy.statements()).hasSizeLessThan(20);
    }

    @Test
    void oneRejectedNameHarmsNoOtherInItsBatch() throws Exception {
        db.server.query("ALTER TABLE " + db.qualified() + " ADD CONSTRAINT picky CHECK state_id != 'n7'");
        List<CompletableFuture<Lease>> waits = new ArrayList<>(together(20));
        CompletableFuture<Lease> rejected = waits.remove(7);
        assertThatThrownBy(() -> get(rejected)).hasMessageContaining("constraint");
        for (CompletableFuture<Lease> wait : waits) {
            assertThat(get(wait).isValid()).isTrue();
        }
    }

    @Test
    void aStatementThatHangsHoldsUpNeitherRenewalsNorOtherLocks() throws Exception {
        Lease held = client.acquire(db.request("held"));
        Gate stuck = proxy.holdRequest(writes("claimed"));
        CompletableFuture<Lease> victim = client.acquireAsync(db.request("victim"));
        stuck.awaitArrival();
        held.renew();
        client.acquire(db.request("other")).close();
        assertThat(victim).isNotDone();
    }

    @ParameterizedTest
    @EnumSource(names = {"QUEUE", "KEEPER"})
    void handoffsRaiseTheTokenSaveStatementsAndLetOtherClientsIn(Protocol protocol) throws Exception {
        Fixture store = new Fixture(protocol);
        FaultProxy link = db.closing(new FaultProxy(store.server.url()));
        LockClient busy = db.closing(store.client("busy", link));
        LockClient other = db.closing(store.client("other"));
        List<Long> tokens = Collections.synchronizedList(new ArrayList<>());
        AtomicBoolean stop = new AtomicBoolean();
        IntStream.range(0, 8).forEach(i -> churn(busy, store.request("hot"), tokens, stop));
        await().until(() -> tokens.size() > 2000);
        assertThat(link.statements().size()).isLessThan(tokens.size() / 4);
        try (Lease lease = other.acquire(store.request("hot"))) {
            tokens.add(lease.token().getAsLong());
            stop.set(true);
            assertThat(List.copyOf(tokens)).isSorted().doesNotHaveDuplicates();
        }
    }

    @Test
    void aHolderThatHandedTheLockOnHasNoGripOnItsSuccessor() throws Exception {
        Lease first;
        Lease second = null;
        // A handoff must fall within the turn, which a busy machine can miss.
        do {
            if (second != null) {
                second.close();
            }
            first = client.acquire(db.request("hot"));
            CompletableFuture<Lease> next = client.acquireAsync(db.request("hot"));
            first.close();
            second = get(next);
        } while (!second.id().startsWith(first.id() + "."));
        String stale = first.id();

        assertThatThrownBy(first::renew).hasMessageContaining("is closed");
        for (LockClient caller : List.of(client, db.client("b"))) {
            assertThatThrownBy(() -> caller.release("hot", stale)).isInstanceOf(LockLostException.class);
            assertThatThrownBy(() -> caller.renew("hot", stale)).isInstanceOf(LockLostException.class);
        }
        second.renew();
    }

    private static void churn(LockClient client, LockRequest request, List<Long> tokens, AtomicBoolean stop) {
        client.acquireAsync(request).thenAccept(lease -> {
            tokens.add(lease.token().getAsLong());
            lease.closeAsync();
            if (!stop.get()) {
                churn(client, request, tokens, stop);
            }
        });
    }
}
