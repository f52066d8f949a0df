package io.github.clickhouselock.examples.nightly;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.spring.ClickHouseLockRegistry;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.springframework.integration.support.leader.LockRegistryLeaderInitiator;

/** Here because this example is built on both versions of Spring Boot, and so on Spring Integration 6.5 and 7. */
class LockRegistryTest {
    @Test
    void aLeaderLeadsAgainAfterALossAndHandsOverWhenItStops() {
        ClickHouseServer server = ClickHouseServer.shared();
        var builder = LockClient.builder().serverUrl(server.serverUrl(server.createDatabase()));
        try (LockClient a = builder.build();
                LockClient b = builder.build()) {
            var first = candidate(a);
            await().until(first.getContext()::isLeader);

            assertThat(b.forceRelease("leader")).hasSize(1);
            await().until(() ->
                    b.status("leader").isLocked() && first.getContext().isLeader());

            var second = candidate(b);
            first.stop();
            await().until(second.getContext()::isLeader);
            second.stop();
        }
    }

    private static LockRegistryLeaderInitiator candidate(LockClient client) {
        var initiator = new LockRegistryLeaderInitiator(new ClickHouseLockRegistry(client, Duration.ofSeconds(3)));
        initiator.start();
        return initiator;
    }
}
