package io.github.clickhouselock.testkit;

import java.util.Map;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingServer;

/** One ZooKeeper in this JVM, on loopback. */
final class EmbeddedZooKeeper implements AutoCloseable {
    private static final String LOOPBACK = "127.0.0.1";

    private final TestingServer server;

    private EmbeddedZooKeeper(TestingServer server) {
        this.server = server;
    }

    /** A session may last from 2 to 20 ticks. A tick of -1 is ZooKeeper's own. */
    static EmbeddedZooKeeper start(int tickMillis) {
        Map<String, Object> loopbackOnly = Map.of("clientPortAddress", LOOPBACK);
        InstanceSpec spec =
                new InstanceSpec(null, Ports.free(), -1, -1, true, -1, tickMillis, -1, loopbackOnly, LOOPBACK);
        try {
            return new EmbeddedZooKeeper(new TestingServer(spec, true));
        } catch (Exception e) {
            throw failure(e);
        }
    }

    /** For the {@code <zookeeper>} section of a server's config.xml. */
    String node() {
        return "<node><host>" + LOOPBACK + "</host><port>" + server.getPort() + "</port></node>";
    }

    void stop() {
        run(server::stop);
    }

    void restart() {
        run(server::restart);
    }

    @Override
    public void close() {
        run(server::close);
    }

    private interface Action {
        void run() throws Exception;
    }

    private static void run(Action action) {
        try {
            action.run();
        } catch (Exception e) {
            throw failure(e);
        }
    }

    private static IllegalStateException failure(Exception cause) {
        return new IllegalStateException("The embedded ZooKeeper failed", cause);
    }
}
