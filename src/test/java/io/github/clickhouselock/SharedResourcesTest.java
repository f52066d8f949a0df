package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Gate;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Why the client manages its own callback threads and idle connections. */
class SharedResourcesTest {
    @RegisterExtension
    final Fixture db = new Fixture(Protocol.QUEUE);

    @Test
    void aBurstOfShortCallbacksDoesNotStartAThreadForEach() throws Exception {
        LockClient client = db.client("a");
        Lease lease = client.acquire(db.request("sales"));
        Set<Thread> threads = ConcurrentHashMap.newKeySet();
        var told = new CountDownLatch(2_000);
        for (int i = 0; i < 2_000; i++) {
            lease.onLost(loss -> {
                threads.add(Thread.currentThread());
                Text.sha256("x".repeat(20_000));
                told.countDown();
            });
        }

        client.forceRelease("sales");

        assertThat(told.await(20, TimeUnit.SECONDS)).isTrue();
        assertThat(threads).hasSizeLessThan(16);
    }

    @Test
    void aReadSucceedsAfterEveryIdleConnectionWasClosed() throws Exception {
        FaultProxy proxy = db.proxy();
        LockClient client = db.client("a", proxy);
        List<Gate> gates = new ArrayList<>();
        List<CompletableFuture<Void>> checks = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            gates.add(proxy.holdReply(sql -> sql.contains("system.tables")));
            checks.add(CompletableFuture.runAsync(client::check, task -> new Thread(task).start()));
            gates.get(i).awaitArrival();
        }
        gates.forEach(Gate::open);
        checks.forEach(CompletableFuture::join);

        proxy.closeConnections();

        assertThat(client.status("sales").isLocked()).isFalse();
    }
}
