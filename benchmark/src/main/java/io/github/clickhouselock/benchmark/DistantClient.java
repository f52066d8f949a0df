package io.github.clickhouselock.benchmark;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.store.keeper.Bucket;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.stream.IntStream;

/** What a client that is further from the server gets beside busy ones that are near it. */
record DistantClient(ClickHouseServer server, String database, String protocol) {
    private static final Duration ROUND_TRIP = Duration.ofMillis(25);
    private static final Duration LENGTH = Duration.ofSeconds(10);
    private static final String BUSY = "busy";

    private record Node(String url, String lock, int holdMillis) {}

    void measure() throws Exception {
        String sameRow = IntStream.iterate(0, i -> i + 1)
                .mapToObj(i -> "n" + i)
                .filter(name -> Bucket.of(name) == Bucket.of(BUSY))
                .findFirst()
                .orElseThrow();
        try (SlowLink link = new SlowLink(server.url(), ROUND_TRIP)) {
            double[] beside = rates(List.of(
                    new Node(server.url(), BUSY, 0),
                    new Node(link.url(), sameRow, 0),
                    new Node(link.url(), "apart", 0)));
            Node near = new Node(server.url(), "shared", 50);
            double[] among = rates(List.of(near, near, near, new Node(link.url(), "shared", 50)));
            System.out.printf(
                    Locale.ROOT,
                    "%s, %d ms away: %.1f cycles/s in a busy client's row and %.1f in another;"
                            + " %.1f on one name, against %.1f for each of three near clients%n",
                    protocol,
                    ROUND_TRIP.toMillis(),
                    beside[1],
                    beside[2],
                    among[3],
                    (among[0] + among[1] + among[2]) / 3);
        }
    }

    private double[] rates(List<Node> nodes) throws Exception {
        AtomicIntegerArray cycles = new AtomicIntegerArray(nodes.size());
        long from = System.nanoTime() + Duration.ofSeconds(2).toNanos();
        List<Callable<Void>> loops = new ArrayList<>();
        for (int i = 0; i < nodes.size(); i++) {
            int index = i;
            loops.add(() -> {
                cycles.set(index, cycles(nodes.get(index), from));
                return null;
            });
        }
        Run.inParallel(loops);
        return IntStream.range(0, nodes.size())
                .mapToDouble(i -> cycles.get(i) / (double) LENGTH.toSeconds())
                .toArray();
    }

    private int cycles(Node node, long from) throws InterruptedException {
        try (LockClient client = LockClient.builder()
                .serverUrl(node.url())
                .database(database)
                .table("distant_" + protocol)
                .protocol(Protocol.valueOf(protocol.toUpperCase(Locale.ROOT)))
                .build()) {
            int counted = 0;
            while (true) {
                var lease = client.acquire(LockRequest.of(node.lock()));
                Thread.sleep(node.holdMillis());
                lease.close();
                long elapsed = System.nanoTime() - from;
                if (elapsed >= LENGTH.toNanos()) {
                    return counted;
                }
                counted += elapsed >= 0 ? 1 : 0;
            }
        }
    }
}
