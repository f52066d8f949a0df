package io.github.clickhouselock.testkit;

import org.jspecify.annotations.Nullable;

/** Holds the JVM's shared server. Not a static initialiser, which would hide a start-up error from later callers. */
final class SharedServer {
    private static @Nullable ClickHouseServer server;

    private SharedServer() {}

    static synchronized ClickHouseServer get() {
        if (server == null) {
            ClickHouseServer started = ClickHouseServer.start();
            Runtime.getRuntime().addShutdownHook(new Thread(started::close, "clickhouse-shared-close"));
            server = started;
        }
        return server;
    }
}
