package io.github.clickhouselock.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Lock;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;
import org.springframework.integration.support.leader.LockRegistryLeaderInitiator;

@ParameterizedClass
@EnumSource(names = {"QUEUE", "KEEPER"})
class LockRegistryTest {
    private static final Duration LEASE = Duration.ofSeconds(2);

    @RegisterExtension
    final Fixture db;

    LockRegistryTest(Protocol protocol) {
        db = new Fixture(protocol);
    }

    @Test
    void aLockIsReentrantAndBelongsToItsThread() throws Exception {
        ClickHouseLockRegistry registry = new ClickHouseLockRegistry(db.client("a"));
        Lock elsewhere = new ClickHouseLockRegistry(db.client("b")).obtain("sales");
        Lock lock = registry.obtain("sales");
        assertThat(lock.tryLock()).isTrue();
        registry.obtain("sales").lockInterruptibly();

        assertThat(CompletableFuture.supplyAsync(lock::tryLock).join()).isFalse();
        assertThatThrownBy(CompletableFuture.runAsync(lock::unlock)::join)
                .hasCauseInstanceOf(IllegalMonitorStateException.class);
        lock.unlock();
        assertThat(elsewhere.tryLock(100, TimeUnit.MILLISECONDS)).isFalse();
        lock.unlock();

        assertThat(elsewhere.tryLock(Long.MAX_VALUE, TimeUnit.DAYS)).isTrue();
        assertThatThrownBy(lock::unlock).isInstanceOf(IllegalMonitorStateException.class);
    }

    @Test
    void anInterruptEndsOnlyTheInterruptibleCalls() {
        Lock lock = new ClickHouseLockRegistry(db.client("a")).obtain("sales");

        Thread.currentThread().interrupt();
        assertThatThrownBy(lock::lockInterruptibly).isInstanceOf(InterruptedException.class);
        Thread.currentThread().interrupt();
        lock.lock();
        try {
            assertThat(Thread.interrupted()).isTrue();
        } finally {
            lock.unlock();
        }
    }

    @Test
    void everyCallAfterALossTellsOfItAndTheLockCanBeTakenAnew() throws Exception {
        LockClient client = db.client("a");
        Lock lock = new ClickHouseLockRegistry(client).obtain("sales");
        Runnable takeTwiceAndLose = () -> {
            assertThat(List.of(lock.tryLock(), lock.tryLock())).containsOnly(true);
            String id = client.status("sales").holders().get(0).id();
            client.release("sales", id);
        };

        takeTwiceAndLose.run();
        assertThatThrownBy(lock::unlock).isInstanceOf(LockLostException.class);
        assertThatThrownBy(lock::unlock).isInstanceOf(LockLostException.class);
        takeTwiceAndLose.run();
        assertThatThrownBy(lock::lock).isInstanceOf(LockLostException.class);
        takeTwiceAndLose.run();
        assertThat(lock.tryLock()).isFalse();

        assertThat(lock.tryLock()).isTrue();
        lock.unlock();
        assertThat(client.status("sales").isLocked()).isFalse();
    }

    @Test
    @Slow
    void theLeaderInitiatorFailsOverAndLeadsAgainAfterALoss() {
        FaultProxy proxy = db.proxy();
        LockRegistryLeaderInitiator first = candidate(db.client("first", proxy));
        await().until(first.getContext()::isLeader);
        LockRegistryLeaderInitiator second = candidate(db.client("second"));

        proxy.cut();
        await().until(second.getContext()::isLeader);
        await().until(() -> !first.getContext().isLeader());

        proxy.heal();
        second.stop();
        await().until(first.getContext()::isLeader);
        assertThat(db.client("observer").status("leader").holders())
                .extracting(LockInfo::owner)
                .contains("first");
    }

    private LockRegistryLeaderInitiator candidate(LockClient client) {
        LockRegistryLeaderInitiator initiator =
                new LockRegistryLeaderInitiator(new ClickHouseLockRegistry(client, LEASE));
        initiator.start();
        AutoCloseable stop = initiator::stop;
        db.closing(stop);
        return initiator;
    }
}
