package io.github.clickhouselock.benchmark;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/** A relay on loopback that makes each round trip to a server longer. */
final class SlowLink implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final ExecutorService readers = Executors.newCachedThreadPool();
    private final ScheduledExecutorService writer = Executors.newSingleThreadScheduledExecutor();
    private final long eachWay;

    SlowLink(String serverUrl, Duration roundTrip) throws IOException {
        eachWay = roundTrip.toNanos() / 2;
        readers.execute(() -> accept(URI.create(serverUrl)));
    }

    String url() {
        return "http://127.0.0.1:" + listener.getLocalPort();
    }

    private void accept(URI server) {
        try {
            while (true) {
                Socket near = listener.accept();
                Socket far = new Socket(server.getHost(), server.getPort());
                readers.execute(() -> relay(near, far));
                readers.execute(() -> relay(far, near));
            }
        } catch (IOException closed) {
            // close() ends the loop this way.
        }
    }

    // Each chunk is delayed from its own arrival, so that a message in several chunks is delayed once.
    @SuppressWarnings("FutureReturnValueIgnored")
    private void relay(Socket from, Socket to) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            InputStream in = from.getInputStream();
            byte[] buffer = new byte[65_536];
            for (int size = in.read(buffer); size >= 0; size = in.read(buffer)) {
                byte[] chunk = Arrays.copyOf(buffer, size);
                writer.schedule(
                        () -> {
                            to.getOutputStream().write(chunk);
                            return null;
                        },
                        eachWay,
                        TimeUnit.NANOSECONDS);
            }
        } catch (IOException gone) {
            // Either side has closed, and now both are.
        }
    }

    @Override
    public void close() throws IOException {
        listener.close();
        readers.shutdownNow();
        writer.shutdownNow();
    }
}
