package io.github.clickhouselock.compat;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MINUTES;

import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The network between a node and a server, which can hold one statement back, so that no test depends on timing. */
final class Link implements AutoCloseable {
    /** A statement that has not reached the server, and does so only if it is let go. */
    static final class Stop {
        private final Pattern statement;
        private final CompletableFuture<Void> reached = new CompletableFuture<>();
        private final CompletableFuture<Boolean> goesOn = new CompletableFuture<>();

        private Stop(String statement) {
            this.statement = Pattern.compile(statement, Pattern.DOTALL);
        }

        boolean isReached() {
            return reached.isDone();
        }

        void await() throws Exception {
            reached.get(1, MINUTES);
        }

        void letGo() {
            goesOn.complete(true);
        }

        void drop() {
            goesOn.complete(false);
        }
    }

    private final URI server;
    private final ServerSocket listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    private final Set<Socket> sockets = ConcurrentHashMap.newKeySet();
    private volatile @Nullable Stop stop;

    Link(String serverUrl) throws IOException {
        server = URI.create(serverUrl);
        inBackground(() -> {
            while (!listener.isClosed()) {
                Socket node = listener.accept();
                sockets.add(node);
                inBackground(() -> serve(node));
            }
        });
    }

    String serverUrl() {
        return server.toString().replace(":" + server.getPort() + "/", ":" + listener.getLocalPort() + "/");
    }

    /** At the next statement in which this expression is found. */
    Stop stopAt(String statement) {
        Stop next = new Stop(statement);
        stop = next;
        return next;
    }

    private void serve(Socket node) throws IOException {
        try (node;
                Socket upstream = new Socket(server.getHost(), server.getPort())) {
            node.setTcpNoDelay(true);
            upstream.setTcpNoDelay(true);
            AtomicReference<String> request = new AtomicReference<>("");
            inBackground(() -> passAnswers(upstream, node, request));

            InputStream in = node.getInputStream();
            byte[] bytes = new byte[65_536];
            for (int length = in.read(bytes); length >= 0; length = in.read(bytes)) {
                if (!mayPass(request.accumulateAndGet(new String(bytes, 0, length, ISO_8859_1), String::concat))) {
                    return;
                }
                upstream.getOutputStream().write(bytes, 0, length);
            }
        } finally {
            sockets.remove(node);
        }
    }

    // An answer ends the request that is being collected.
    private static void passAnswers(Socket upstream, Socket node, AtomicReference<String> request) throws IOException {
        try (node) {
            InputStream in = upstream.getInputStream();
            byte[] bytes = new byte[65_536];
            for (int length = in.read(bytes); length >= 0; length = in.read(bytes)) {
                request.set("");
                node.getOutputStream().write(bytes, 0, length);
            }
        }
    }

    private boolean mayPass(String request) {
        Stop current = stop;
        return current == null
                || current.isReached()
                || !current.statement.matcher(request).find()
                || !current.reached.complete(null)
                || current.goesOn.join();
    }

    private interface Job {
        void run() throws IOException;
    }

    private static void inBackground(Job job) {
        Thread thread = new Thread(() -> {
            try {
                job.run();
            } catch (IOException gone) {
                // Either end has gone, and the other sees a closed connection.
            }
        });
        thread.setDaemon(true);
        thread.start();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        for (Socket socket : sockets) {
            socket.close();
        }
        Stop current = stop;
        if (current != null) {
            current.drop();
        }
    }
}
