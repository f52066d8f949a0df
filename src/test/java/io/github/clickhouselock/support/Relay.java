package io.github.clickhouselock.support;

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
import javax.net.ServerSocketFactory;

/** Passes bytes on to a server, on loopback. With a TLS listener it is a proxy that ends TLS. */
public final class Relay implements AutoCloseable {
    private final ServerSocket listener;
    private final Queue<Socket> open = new ConcurrentLinkedQueue<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();

    public Relay(ServerSocketFactory sockets, String serverUrl) throws IOException {
        listener = sockets.createServerSocket(0, 50, InetAddress.getLoopbackAddress());
        URI server = URI.create(serverUrl);
        threads.submit(() -> {
            while (true) {
                Socket client = listener.accept();
                Socket upstream = new Socket(server.getHost(), server.getPort());
                open.addAll(List.of(client, upstream));
                threads.submit(() -> pump(client, upstream));
                threads.submit(() -> pump(upstream, client));
            }
        });
    }

    private static long pump(Socket from, Socket to) throws IOException {
        try (from;
                to) {
            return from.getInputStream().transferTo(to.getOutputStream());
        }
    }

    public String address() {
        return "127.0.0.1:" + listener.getLocalPort();
    }

    /** Returns how many sockets that were. */
    public int closeConnections() throws IOException {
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
