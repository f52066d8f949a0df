package io.github.clickhouselock;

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
        Relay relay = db.closing(new Relay(URI.create(db.server.url())));
        try (LockClient client = db.builder(relay.url()).build()) {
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

    /** Passes bytes on, on loopback. */
    private static final class Relay implements AutoCloseable {
        private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        private final Queue<Socket> open = new ConcurrentLinkedQueue<>();
        private final ExecutorService threads = Executors.newCachedThreadPool();

        Relay(URI server) throws IOException {
            threads.submit(() -> {
                while (true) {
                    Socket client = listener.accept();
                    Socket upstream = new Socket(server.getHost(), server.getPort());
                    open.addAll(List.of(client, upstream));
                    threads.submit(() -> client.getInputStream().transferTo(upstream.getOutputStream()));
                    threads.submit(() -> upstream.getInputStream().transferTo(client.getOutputStream()));
                }
            });
        }

        String url() {
            return "http://127.0.0.1:" + listener.getLocalPort();
        }

        int closeConnections() throws IOException {
            int closed = 0;
            for (Socket socket = open.poll(); socket != null; socket = open.poll(), closed++) {
                socket.close();
            }
            return closed;
        }

        @Override
        public void close() throws IOException {
            listener.close();
            closeConnections();
            threads.shutdownNow();
        }
    }
}
