package io.github.clickhouselock.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * ClickHouse's own library build in a child JVM, which listens on loopback only and dies with this one. It needs JNA on
 * the classpath, and npm the first time.
 *
 * <p>Its users are {@code default}, {@code app} (password {@code s3cret}), {@code reader} (read-only) and {@code hostile},
 * whose profile makes inserts asynchronous and results cached, filtered and cut short.
 */
public final class LocalClickHouse implements ClickHouseServer {
    private final Path home;
    private final int port;
    private final HttpSql http;
    private @Nullable Process process;
    private boolean closed;

    private LocalClickHouse(Path home, int port) {
        this.home = home;
        this.port = port;
        this.http = new HttpSql("http://127.0.0.1:" + port, "default", "");
    }

    public static LocalClickHouse start() {
        return start("");
    }

    /** Starts with more elements inside the root of config.xml. The text {@code {port}} in them becomes the HTTP port. */
    public static LocalClickHouse start(String extraConfigXml) {
        try {
            int port = freePort();
            var server = new LocalClickHouse(Files.createTempDirectory("clickhouse-"), port);
            try {
                EngineConfig.write(server.home, extraConfigXml.replace("{port}", Integer.toString(port)));
                server.restart();
                return server;
            } catch (IOException | RuntimeException e) {
                server.close();
                throw e;
            }
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot prepare a local ClickHouse", e);
        }
    }

    // Below the range of outgoing connections, one of which could take the port between a kill and a restart.
    private static int freePort() throws IOException {
        for (int tries = 1; ; tries++) {
            int port = ThreadLocalRandom.current().nextInt(30_000, 32_768);
            try (var socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                return socket.getLocalPort();
            } catch (BindException taken) {
                if (tries == 100) {
                    throw taken;
                }
            }
        }
    }

    public int port() {
        return port;
    }

    /** Ends the server with SIGKILL and waits until it is gone. Its data stays. */
    public synchronized void kill() {
        if (process != null) {
            // Through the handle, which leaves stdin open: its closing tells the child to delete the data.
            process.toHandle().destroyForcibly();
            process.onExit().join();
            process = null;
        }
    }

    /** Starts the server again on the same port with the same data, killing it first if it runs. */
    public synchronized void restart() {
        if (closed) {
            throw new IllegalStateException("This ClickHouse is closed and its data is gone");
        }
        kill();
        try {
            process = EngineProcess.launch(home, port, http);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot start a local ClickHouse", e);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("Interrupted while starting ClickHouse", e);
        }
    }

    @Override
    public String url() {
        return http.url();
    }

    @Override
    public String username() {
        return http.username();
    }

    @Override
    public String password() {
        return http.password();
    }

    @Override
    public String serverUrl(String database) {
        return http.serverUrl(database);
    }

    @Override
    public String query(String sql) {
        return http.query(sql);
    }

    @Override
    public String createDatabase() {
        return http.createDatabase();
    }

    @Override
    public synchronized void close() {
        closed = true;
        kill();
        try {
            Directories.delete(home);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot remove " + home, e);
        }
    }
}
