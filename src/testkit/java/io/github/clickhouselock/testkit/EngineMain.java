package io.github.clickhouselock.testkit;

import com.sun.jna.NativeLibrary;
import com.sun.jna.Pointer;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;

/** The child JVM of {@link LocalClickHouse}. Arguments: the library, the home directory and the HTTP port. */
final class EngineMain {
    // The engine stops listening when its start-up query ends, so this one never does.
    private static final String LISTEN_FOR_EVER =
            "SYSTEM START LISTEN HTTP; SELECT sleep(1) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null";
    private static final long ENGINE_STACK_BYTES = 16L << 20;

    private EngineMain() {}

    public static void main(String[] args) throws IOException {
        Path home = Path.of(args[1]);
        new Thread(null, () -> serve(args[0], home, args[2]), "engine", ENGINE_STACK_BYTES).start();
        try {
            // The operating system closes this pipe however the parent ends, kill -9 included.
            System.in.transferTo(OutputStream.nullOutputStream());
            Directories.delete(home);
        } finally {
            Runtime.getRuntime().halt(0);
        }
    }

    private static void serve(String library, Path home, String port) {
        try {
            NativeLibrary engine = NativeLibrary.getInstance(library);
            // The JVM needs its own signal handlers.
            engine.getFunction("chdb_set_signal_handlers_enabled").invokeVoid(new Object[] {0});
            String[] argv = {
                "clickhouse",
                "--config-file=" + home.resolve(EngineConfig.FILE),
                "--path=" + home.resolve("data"),
                "--log-level=warning",
                "--listen_host=127.0.0.1",
                "--http_port=" + port,
                "--query=" + LISTEN_FOR_EVER
            };
            Pointer result = engine.getFunction("chdb_query_cmdline").invokePointer(new Object[] {argv.length, argv});
            System.err.println(engine.getFunction("chdb_result_error").invokeString(new Object[] {result}, false));
        } catch (RuntimeException | LinkageError e) {
            System.err.println("Cannot run " + library + ": " + e);
        } finally {
            Runtime.getRuntime().halt(1);
        }
    }
}
