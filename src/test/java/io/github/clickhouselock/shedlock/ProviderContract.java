package io.github.clickhouselock.shedlock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import io.github.clickhouselock.support.Warnings;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.ExecutionException;
import net.javacrumbs.shedlock.core.ExtensibleLockProvider;
import net.javacrumbs.shedlock.core.LockConfiguration;
import net.javacrumbs.shedlock.core.SimpleLock;
import net.javacrumbs.shedlock.test.support.AbstractExtensibleLockProviderIntegrationTest;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** ShedLock's own test kit, and what it leaves out. */
abstract class ProviderContract extends AbstractExtensibleLockProviderIntegrationTest {
    @RegisterExtension
    final Fixture db;

    private final LockClient observer;
    private final ClickHouseLockProvider provider;

    ProviderContract(Protocol protocol) {
        db = new Fixture(protocol);
        observer = db.client("observer");
        LockClient client = db.client("job");
        client.check();
        provider = new ClickHouseLockProvider(client);
    }

    @Override
    protected ExtensibleLockProvider getLockProvider() {
        return provider;
    }

    @Override
    protected void assertUnlocked(String name) {
        // An expired lock is freed by a statement, where ShedLock's own tables need none.
        await().until(() -> !observer.status(name).isLocked());
    }

    @Override
    protected void assertLocked(String name) {
        assertThat(observer.status(name).isLocked()).isTrue();
    }

    @Test
    @Slow
    @Override
    public void fuzzTestShouldPass() throws ExecutionException, InterruptedException {
        super.fuzzTestShouldPass();
    }

    private static LockConfiguration atMost(Duration time) {
        return new LockConfiguration(Instant.now(), "nightly", time, Duration.ZERO);
    }

    @Test
    void aJobAndAPlainClientExcludeEachOtherAndADeadJobWouldKeepTheLockAsLongAsShedLockSays() throws Exception {
        SimpleLock lock = provider.lock(atMost(Duration.ofHours(1))).orElseThrow();

        assertThat(observer.tryAcquire(LockRequest.of("nightly"))).isEmpty();
        assertThat(Duration.between(db.serverTime(), Fixture.expiry(observer, "nightly")))
                .isBetween(Duration.ofMinutes(59), Duration.ofMinutes(68));
        lock.unlock();
        observer.acquire(db.tryOnce("nightly"));
        assertThat(provider.lock(atMost(Duration.ofHours(1)))).isEmpty();
    }

    @Test
    void aForceReleasedLockCannotBeExtendedAndTheLossIsLogged() {
        SimpleLock lock = provider.lock(atMost(Duration.ofHours(1))).orElseThrow();
        observer.forceRelease("nightly");

        try (Warnings warnings = new Warnings()) {
            assertThat(lock.extend(Duration.ofHours(2), Duration.ZERO)).isEmpty();
            await().until(() -> !warnings.containing("'nightly' was lost").isEmpty());
        }
    }

    @Test
    void anOutageIsNotTakenForABusyLock() {
        FaultProxy proxy = db.proxy();
        ClickHouseLockProvider cutOff = new ClickHouseLockProvider(db.client("cut off", proxy));
        proxy.cut();

        assertThatThrownBy(() -> cutOff.lock(atMost(Duration.ofHours(1)))).isInstanceOf(LockStoreException.class);
    }
}
