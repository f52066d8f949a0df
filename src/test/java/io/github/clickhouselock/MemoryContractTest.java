package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Warnings;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

class MemoryContractTest extends LockContract {
    MemoryContractTest() {
        super(Fixture.inMemory());
    }

    @Test
    void aHolderThatIsGoneExpiresAndIsReportedOnceAndMadeKnownToTheNext() throws Exception {
        Lease dead = db.client("a")
                .acquire(db.request("sales").withLease(Duration.ofSeconds(1)).withReleaseOnClose(false));
        dead.close();
        LockClient rival = db.client("b");
        await().until(() -> !rival.status("sales").isLocked());

        assertThat(rival.cleanup("*")).extracting(LockInfo::id).containsExactly(dead.id());
        assertThat(rival.cleanup("*")).isEmpty();
        Lease next = rival.acquire(db.tryOnce("sales"));
        assertThat(next.abandoned()).isTrue();
        assertThat(next.token().getAsLong()).isGreaterThan(dead.token().getAsLong());
    }

    @Test
    void sharedHoldersAndPermitsAreCountedAcrossClients() throws Exception {
        for (LockRequest request : List.of(
                db.tryOnce("a").withMode(LockMode.SHARED), db.tryOnce("b").withPermits(2))) {
            db.client("one").acquire(request);
            db.client("two").acquire(request);
        }

        assertThat(db.client("three").tryAcquire(db.tryOnce("a"))).isEmpty();
        assertThat(db.client("three").tryAcquire(db.tryOnce("b").withPermits(2)))
                .isEmpty();
    }

    @Test
    void itWarnsOfItsReachAndEachNameHasLocksOfItsOwn() throws Exception {
        db.client("a").acquire(db.request("sales"));
        try (Warnings warnings = new Warnings();
                LockClient other = db.builder(" Memory:other ").build()) {
            other.acquire(db.tryOnce("sales")).close();
            assertThat(warnings.containing("excludes no other process")).hasSize(1);
        }
        assertThatThrownBy(db.builder("memory:")::build).hasMessageContaining("memory:test");
    }
}
