package io.github.clickhouselock.testkit;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * ClickHouse in a child process, which listens on loopback only and dies with this one. Unless a program is asked for,
 * it is ClickHouse's own library build, which needs JNA on the classpath, and npm the first time.
 *
 * <p>Its users are {@code default}, {@code app} (password {@code s3cret}), {@code reader} (read-only) and {@code hostile},
 * whose profile makes inserts asynchronous and results cached, filtered and cut short.
 */
public final class LocalClickHouse implements ClickHouseServer {
    private final @Nullable ServerProgram program;
    private final Path home;
    private final int port;
    private final HttpSql http;
    private @Nullable EngineProcess process;
    private boolean closed;

    private LocalClickHouse(@Nullable ServerProgram program, Path home, int port) {
        this.program = program;
        this.home = home;
        this.port = port;
        this.http = new HttpSql("http://127.0.0.1:" + port, "default", "");
    }

    public static LocalClickHouse start() {
        return start("");
    }

    /** Starts with more elements inside the root of config.xml. The text {@code {port}} in them becomes the HTTP port. */
    public static LocalClickHouse start(String extraConfigXml) {
        return start(null, extraConfigXml);
    }

    /**
     * The same with a server's program, which unlike the library build can replicate. That is the file named by the
     * system property {@code clickhouse.program}, or else {@code clickhouse} on the PATH.
     */
    public static LocalClickHouse startProgram(String extraConfigXml) {
        return start(ServerProgram.find(), extraConfigXml);
    }

    static LocalClickHouse start(@Nullable ServerProgram program, String extraConfigXml) {
        try {
            int port = Ports.free();
            var server = new LocalClickHouse(program, Files.createTempDirectory("clickhouse-"), port);
            try {
                EngineConfig.write(
                        server.home,
                        (program == null ? "" : ServerProgram.config(server.home, port))
                                + extraConfigXml.replace("{port}", Integer.toString(port)));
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

    public int port() {
        return port;
    }

    /** Ends the server with SIGKILL and waits until it is gone. Its data stays. */
    public synchronized void kill() {
        if (process != null) {
            process.kill();
            process = null;
        }
    }

    /** Stops the server with SIGSTOP, so that it neither answers nor refuses until {@link #thaw}. */
    public void freeze() {
        signal("STOP");
    }

    public void thaw() {
        signal("CONT");
    }

    private synchronized void signal(String name) {
        if (process == null) {
            throw new IllegalStateException("This ClickHouse is not running");
        }
        try {
            process.signal(name);
        } catch (IOException e) {
            throw new UncheckedIOException("Cannot signal ClickHouse", e);
        }
    }

    /** Starts the server again on the same port with the same data, killing it first if it runs. */
    public synchronized void restart() {
        if (closed) {
            throw new IllegalStateException("This ClickHouse is closed and its data is gone");
        }
        kill();
        try {
            process = EngineProcess.launch(program, home, port, http);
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
