package io.github.clickhouselock.camel;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;

/** A link to a server that passes on only the start of a long upload, which is then under way until its sender dies. */
final class StallingLink implements AutoCloseable {
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());

    private interface Work {
        void run() throws IOException;
    }

    StallingLink(URI server, long mostBytes) throws IOException {
        inBackground(() -> {
            while (!listener.isClosed()) {
                Socket client = listener.accept();
                Socket upstream = new Socket(server.getHost(), server.getPort());
                inBackground(() -> pass(client, upstream, mostBytes));
                inBackground(() -> pass(upstream, client, Long.MAX_VALUE));
            }
        });
    }

    String url() {
        return "http://127.0.0.1:" + listener.getLocalPort();
    }

    private static void pass(Socket from, Socket to, long mostBytes) throws IOException {
        try (InputStream in = from.getInputStream();
                OutputStream out = to.getOutputStream()) {
            to.setTcpNoDelay(true);
            byte[] chunk = new byte[64 * 1024];
            long passed = 0;
            for (int length = in.read(chunk); length >= 0; length = in.read(chunk)) {
                if (passed < mostBytes) {
                    out.write(chunk, 0, length);
                    passed += length;
                }
            }
        }
    }

    private static void inBackground(Work work) {
        Thread thread = new Thread(
                () -> {
                    try {
                        work.run();
                    } catch (IOException closed) {
                        // One end has gone, and the other is closed with it.
                    }
                },
                "stalling-link");
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        listener.close();
    }
}
