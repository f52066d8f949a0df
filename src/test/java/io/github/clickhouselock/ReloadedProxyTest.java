package io.github.clickhouselock;

import io.github.clickhouselock.support.Relay;
import javax.net.ServerSocketFactory;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.support.Fixture;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A proxy's reload closes idle connections, which the client learns only when it next uses one. */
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
