package io.github.clickhouselock.benchmark;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.lang.management.ManagementFactory;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.apache.camel.AsyncCallback;
import org.apache.camel.AsyncProcessor;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.support.AsyncProcessorSupport;
import org.apache.camel.support.DefaultExchange;
import org.jspecify.annotations.Nullable;

/** What many locks and long use cost: threads, heap, latency and parts. */
final class Scale {
    private static final int LOCKS = 10_000;

    private final ClickHouseServer server;
    private final String database;
    private final String protocol;

    Scale(ClickHouseServer server, String database, String protocol) {
        this.server = server;
        this.database = database;
        this.protocol = protocol;
    }

    void holdMany() throws Exception {
        Queue<AsyncCallback> parked = new ConcurrentLinkedQueue<>();
        AtomicBoolean parking = new AtomicBoolean(true);
        AtomicInteger failed = new AtomicInteger();
        CountDownLatch finished = new CountDownLatch(2 * LOCKS);
        try (CamelContext context = CamelLock.context(server.serverUrl(database), protocol, "many_" + protocol)) {
            AsyncProcessor park = new AsyncProcessorSupport() {
                @Override
                public boolean process(Exchange exchange, AsyncCallback callback) {
                    if (parking.get()) {
                        parked.add(callback);
                    } else {
                        callback.done(false);
                    }
                    return false;
                }
            };
            RouteBuilder.addRoutes(
                    context,
                    r -> r.from("direct:in")
                            .policy(new ClickHouseLockPolicy("clickhouse-lock:many?key=${body}&lease=30s&timeout=5m"))
                            .process(park));
            context.start();
            AsyncProcessor route = CamelLock.entry(context, "direct:in");
            long empty = heap();
            Runnable sendOnePerLock = () -> IntStream.range(0, LOCKS).forEach(i -> {
                Exchange exchange = new DefaultExchange(context);
                exchange.getIn().setBody(i);
                route.process(exchange, sync -> {
                    failed.addAndGet(exchange.getException() == null ? 0 : 1);
                    finished.countDown();
                });
            });
            sendOnePerLock.run();
            long threads = watchThreads(Duration.ofSeconds(60), () -> parked.size() == LOCKS);
            long holding = heap();
            sendOnePerLock.run();
            threads = Math.max(threads, watchThreads(Duration.ofSeconds(90), () -> false));
            long waiting = heap();
            int held = parked.size();
            parking.set(false);
            parked.forEach(callback -> callback.done(false));
            boolean drained = finished.await(2, TimeUnit.MINUTES);
            System.out.printf(
                    "%s: %,d held for 90 s with as many waiting: %d failed or lost, drained=%s, at most %d threads, %,d B a held lock and %,d B a waiter, each with its exchange%n",
                    protocol,
                    held,
                    failed.get(),
                    drained,
                    threads,
                    (holding - empty) / LOCKS,
                    (waiting - holding) / LOCKS);
        }
    }

    private static long watchThreads(Duration atMost, BooleanSupplier done) throws InterruptedException {
        long most = 0;
        for (long end = System.nanoTime() + atMost.toNanos();
                end - System.nanoTime() > 0 && !done.getAsBoolean();
                Thread.sleep(100)) {
            most = Math.max(
                    most,
                    Thread.getAllStackTraces().keySet().stream()
                            .filter(thread -> thread.getName().startsWith("clickhouse-lock-"))
                            .count());
        }
        return most;
    }

    void age(int oneName, int distinctNames) throws Exception {
        try (LockClient client = client("aged_" + protocol);
                LockClient fresh = client("empty_" + protocol)) {
            cycles(client, 5000, 512, i -> "warm-" + i);
            long before = heap();
            cycles(client, oneName, 64, i -> "one");
            report(String.format("%,d cycles on one name", oneName), client, fresh, i -> "one", before);
            cycles(client, distinctNames, 4096, i -> "distinct-" + Long.toHexString(i * 0x9E3779B97F4A7C15L));
            report(
                    String.format("%,d distinct names", distinctNames),
                    client,
                    fresh,
                    i -> "distinct-" + Long.toHexString(-i * 0x9E3779B97F4A7C15L),
                    before);
        }
    }

    private LockClient client(String table) {
        return LockClient.builder()
                .serverUrl(server.serverUrl(database))
                .table(table)
                .protocol(Protocol.valueOf(protocol.toUpperCase(Locale.ROOT)))
                .build();
    }

    private static void cycles(LockClient client, int count, int inFlight, IntFunction<String> name) throws Exception {
        Semaphore room = new Semaphore(inFlight);
        AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();
        for (int i = 0; i < count && failure.get() == null; i++) {
            room.acquire();
            var unused = client.acquireAsync(LockRequest.of(name.apply(i)))
                    .thenCompose(Lease::closeAsync)
                    .whenComplete((closed, error) -> {
                        failure.compareAndSet(null, error);
                        room.release();
                    });
        }
        room.acquire(inFlight);
        if (failure.get() != null) {
            throw new IllegalStateException(failure.get());
        }
    }

    private void report(String after, LockClient aged, LockClient fresh, IntFunction<String> name, long heapBefore)
            throws Exception {
        String parts = server.query(
                "SELECT concat(toString(countIf(active)), ' active of ', toString(count()), ' parts, ', formatReadableSize(sum(bytes_on_disk))) FROM system.parts WHERE table = 'aged_"
                        + protocol + "'");
        long[][] nanos = new long[2][201];
        for (int i = 0; i < nanos[0].length; i++) {
            nanos[0][i] = timeAcquire(aged, name.apply(i));
            nanos[1][i] = timeAcquire(fresh, name.apply(i));
        }
        Arrays.stream(nanos).forEach(Arrays::sort);
        System.out.printf(
                "%s after %s: acquire p50 %.1f ms against %.1f ms on an empty table, heap %+,d KB, %s%n",
                protocol, after, nanos[0][100] / 1e6, nanos[1][100] / 1e6, (heap() - heapBefore) / 1024, parts);
    }

    private static long timeAcquire(LockClient client, String name) throws InterruptedException {
        long start = System.nanoTime();
        Lease lease = client.acquire(LockRequest.of(name));
        long took = System.nanoTime() - start;
        lease.close();
        return took;
    }

    static long heap() {
        ManagementFactory.getMemoryMXBean().gc();
        return ManagementFactory.getMemoryMXBean().getHeapMemoryUsage().getUsed();
    }
}
