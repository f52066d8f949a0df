package io.github.clickhouselock.faults;

import io.github.clickhouselock.testkit.ReplicatedCluster;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingCluster;
import org.apache.curator.test.TestingZooKeeperServer;
import org.apache.zookeeper.client.FourLetterWordMain;
import org.apache.zookeeper.common.X509Exception;

/** Three ZooKeeper nodes on loopback, whose followers may lag. */
final class Ensemble implements AutoCloseable {
    private static final String LOOPBACK = "127.0.0.1";
    private static final int TICK_MILLIS = 500;
    private static final AtomicInteger NEXT_PORT =
            new AtomicInteger((int) (ProcessHandle.current().pid() % 200) * 100);

    private final TestingCluster nodes = new TestingCluster(IntStream.range(0, 3)
            .mapToObj(i -> new InstanceSpec(
                    null,
                    freePort(),
                    freePort(),
                    freePort(),
                    true,
                    -1,
                    TICK_MILLIS,
                    -1,
                    Map.<String, Object>of("clientPortAddress", LOOPBACK),
                    LOOPBACK))
            .toList());

    Ensemble() throws Exception {
        nodes.start();
        awaitLeader();
    }

    // Below the range of outgoing connections, one of which could take the port of a node while it is down.
    static int freePort() {
        while (true) {
            int port = 10_000 + NEXT_PORT.incrementAndGet() % 20_000;
            try (var socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
                return socket.getLocalPort();
            } catch (IOException taken) {
                // The next one may be free.
            }
        }
    }

    /** For a ClickHouse server's config.xml. */
    String config() {
        return zooKeeperSection() + ReplicatedCluster.KEEPER_MAP;
    }

    String zooKeeperSection() {
        return nodes.getInstances().stream()
                .map(node -> "<node><host>" + LOOPBACK + "</host><port>" + node.getPort() + "</port></node>")
                .collect(Collectors.joining(
                        "", "<zookeeper>", "<sessions_path>/sessions/{port}</sessions_path></zookeeper>"));
    }

    void killLeader(int millis) throws Exception {
        TestingZooKeeperServer leader = awaitLeader();
        leader.kill();
        Thread.sleep(millis);
        leader.restart();
        awaitLeader();
    }

    void stop(int millis) throws Exception {
        for (TestingZooKeeperServer node : nodes.getServers()) {
            node.stop();
        }
        Thread.sleep(millis);
        for (TestingZooKeeperServer node : nodes.getServers()) {
            node.restart();
        }
        awaitLeader();
    }

    private TestingZooKeeperServer awaitLeader() throws InterruptedException {
        AtomicReference<Optional<TestingZooKeeperServer>> found = new AtomicReference<>();
        Patience.until(
                Duration.ofMinutes(1),
                () -> found.updateAndGet(earlier -> leader()).isPresent());
        return found.get().orElseThrow();
    }

    private Optional<TestingZooKeeperServer> leader() {
        return nodes.getServers().stream().filter(Ensemble::leads).findFirst();
    }

    private static boolean leads(TestingZooKeeperServer node) {
        try {
            return FourLetterWordMain.send4LetterWord(
                            LOOPBACK, node.getInstanceSpec().getPort(), "srvr")
                    .contains("Mode: leader");
        } catch (IOException | X509Exception down) {
            return false;
        }
    }

    @Override
    public void close() throws IOException {
        nodes.close();
    }
}
