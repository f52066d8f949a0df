package io.github.clickhouselock.cluster;

import static io.github.clickhouselock.cluster.Site.SALES;
import static io.github.clickhouselock.cluster.Site.tryOnce;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.cluster.Site.Setup;
import io.github.clickhouselock.support.NeedsReplicas;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Eight nodes, four on each replica, meet a new database at the same moment. {@code -Dstarts=50} repeats it more. */
@NeedsReplicas
class StartTogetherTest {
    private static final int NODES = 8;
    private static final int STARTS = Integer.getInteger("starts", 2);

    @ParameterizedTest
    @EnumSource
    @Timeout(1_200)
    void thereAreNeverTwoHoldersAndEveryNodeOfAGrantingServerGetsTheLock(Setup setup) throws Exception {
        ExecutorService threads = Executors.newFixedThreadPool(NODES);
        int[] wins = new int[2];
        try {
            for (int start = 0; start < STARTS; start++) {
                try (Site site = new Site(setup)) {
                    List<Boolean> granted = race(site, threads);

                    List<Boolean> onA = granted.subList(0, NODES / 2);
                    List<Boolean> onB = granted.subList(NODES / 2, NODES);
                    assertThat(onA).containsOnly(setup.hasKeeperMap() || onA.get(0));
                    assertThat(onB).containsOnly(setup.hasKeeperMap() || !onA.get(0));
                    wins[0] += onA.get(0) ? 1 : 0;
                    wins[1] += onB.get(0) ? 1 : 0;
                }
            }
        } finally {
            threads.shutdownNow();
        }
        System.out.printf("%s: of %d starts, the replicas granted in %d and %d%n", setup, STARTS, wins[0], wins[1]);
    }

    /** Whether each node got the lock. */
    private static List<Boolean> race(Site site, ExecutorService threads) throws Exception {
        CyclicBarrier together = new CyclicBarrier(NODES);
        // A holder stays until each node has had its first answer, so that a second holder would meet it.
        CountDownLatch answered = new CountDownLatch(NODES);
        AtomicInteger inside = new AtomicInteger();
        List<Callable<Boolean>> nodes = new ArrayList<>();
        for (int i = 0; i < NODES; i++) {
            LockClient client = site.client(i < NODES / 2 ? site.a : site.b);
            nodes.add(() -> {
                together.await();
                Optional<Lease> first;
                try {
                    first = firstAnswer(client);
                } catch (LockStoreException refusal) {
                    assertThat(refusal).hasMessageContaining("Point every client at that server");
                    answered.countDown();
                    return false;
                }
                first.ifPresent(lease -> inside.incrementAndGet());
                answered.countDown();
                assertThat(answered.await(1, TimeUnit.MINUTES)).isTrue();
                try (Lease lease = first.isPresent() ? first.get() : client.acquire(SALES)) {
                    assertThat(first.isPresent() ? inside.get() : inside.incrementAndGet())
                            .isOne();
                    lease.renew();
                    assertThat(inside.getAndDecrement()).isOne();
                }
                return true;
            });
        }
        List<Boolean> granted = new ArrayList<>();
        for (Future<Boolean> node : threads.invokeAll(nodes)) {
            granted.add(node.get());
        }
        return granted;
    }

    private static Optional<Lease> firstAnswer(LockClient client) throws InterruptedException {
        for (int tries = 1; ; tries++) {
            try {
                return tryOnce(client);
            } catch (LockStoreException e) {
                if (!e.isRetryable() || tries == 3) {
                    throw e;
                }
                System.out.println("Tried again after: " + e.getMessage());
            }
        }
    }
}
