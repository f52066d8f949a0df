package io.github.clickhouselock;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.time.Duration;
import java.time.Instant;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.assertj.core.api.ThrowingConsumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Renewals under {@code holdAtMost}. They take real time, so the three protocols run side by side. */
@Slow
class HoldAtMostRenewalsTest {
    private static final Duration SIX_SECONDS = Duration.ofSeconds(6);

    @RegisterExtension
    final Fixture queue = new Fixture(Protocol.QUEUE);

    @RegisterExtension
    final Fixture keeper = new Fixture(Protocol.KEEPER);

    @RegisterExtension
    final Fixture classic = new Fixture(Protocol.CLASSIC);

    @Test
    void theLastRenewalEndsTheClaimSoonAfterHoldAtMost() throws Exception {
        underEachProtocol(db -> {
            LockClient client = db.client("holder");
            Lease lease =
                    client.acquire(db.request("sales").withLease(SIX_SECONDS).withHoldAtMost(SIX_SECONDS));
            Instant firstExpiry = client.status("sales").holders().get(0).expiresAt();
            await().until(() -> lease.remaining().toMillis() < 1500);
            assertThat(client.status("sales").holders().get(0).expiresAt())
                    .as(db.protocol.name())
                    .isAfter(firstExpiry)
                    .isBefore(firstExpiry.plusMillis(3500));
        });
    }

    @Test
    void aHolderThatNeedsNoMoreRenewalsStillNoticesAForceRelease() throws Exception {
        underEachProtocol(db -> {
            Lease lease = db.client("holder").acquire(db.request("sales").withHoldAtMost(Duration.ofSeconds(4)));
            db.client("operator").forceRelease("sales");
            await().until(() -> lease.loss().isPresent());
            assertThat(lease.loss()).get().asString().contains("force-released");
        });
    }

    private void underEachProtocol(ThrowingConsumer<Fixture> test) throws Exception {
        get(CompletableFuture.allOf(Stream.of(queue, keeper, classic)
                .map(db -> CompletableFuture.runAsync(() -> test.accept(db), task -> new Thread(task).start()))
                .toArray(CompletableFuture<?>[]::new)));
    }
}
