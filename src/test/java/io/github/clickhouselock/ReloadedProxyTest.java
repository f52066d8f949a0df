package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Relay;
import io.github.clickhouselock.support.Slow;
import java.util.List;
import javax.net.ServerSocketFactory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A proxy's reload closes idle connections, which the client learns only when it next uses one. */
@Slow
class ReloadedProxyTest {
    @ParameterizedTest
    @EnumSource
    void everyOperationSucceedsAfterIt(Protocol protocol) throws Exception {
        Fixture db = new Fixture(protocol);
        Relay relay = new Relay(ServerSocketFactory.getDefault(), db.server.url());
        try (LockClient client = db.builder("http://" + relay.address()).build()) {
            Lease lease = client.acquire(db.request("sales"));
            Lease detached = client.acquire(db.request("detached").withReleaseOnClose(false));
            detached.close();
            for (Runnable operation : List.<Runnable>of(
                    () -> assertThat(client.status("sales").isLocked()).isTrue(),
                    client::check,
                    lease::renew,
                    () -> client.renew("detached", detached.id()),
                    () -> assertThat(client.list("*")).hasSize(2),
                    () -> assertThat(client.forceRelease("sales")).hasSize(1))) {
                assertThat(relay.closeConnections()).isPositive();
                operation.run();
            }
            assertThatThrownBy(lease::renew).isInstanceOf(LockLostException.class);
            assertThatThrownBy(lease::close).isInstanceOf(LockLostException.class);
        } finally {
            relay.close();
        }
    }
}
