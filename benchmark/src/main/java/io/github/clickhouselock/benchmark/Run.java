package io.github.clickhouselock.benchmark;

import java.time.Duration;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;

/** One timed run. Cycles count if they end after the ramp-up and before the end. */
final class Run {
    private static final AtomicLong NAMES = new AtomicLong();

    final Histogram micros = new ConcurrentHistogram(3);

    private final Work work;
    private final String hotName = "hot-" + NAMES.incrementAndGet();
    private final long from;
    private final long until;
    private final Map<Contender.Client, LongAdder> shares = new ConcurrentHashMap<>();
    private final AtomicInteger inside = new AtomicInteger();
    final AtomicInteger overlaps = new AtomicInteger();

    Run(Work work, Duration rampUp, Duration length) {
        this.work = work;
        from = System.nanoTime() + rampUp.toNanos();
        until = from + length.toNanos();
    }

    boolean isOver() {
        return System.nanoTime() - until >= 0;
    }

    long nanosLeft() {
        return until - System.nanoTime();
    }

    String nextName() {
        return work.freshNames() ? "name-" + NAMES.incrementAndGet() : hotName;
    }

    void segment() {
        if (!work.freshNames()) {
            overlaps.addAndGet(inside.incrementAndGet() - 1);
            long end = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(isOver() ? 0 : work.holdMillis());
            while (end - System.nanoTime() > 0) {
                LockSupport.parkNanos(end - System.nanoTime());
            }
            inside.decrementAndGet();
        }
    }

    void record(Contender.Client client, long start) {
        long now = System.nanoTime();
        if (now - from >= 0 && now - until < 0) {
            micros.recordValue((now - start) / 1000);
            shares.computeIfAbsent(client, ignored -> new LongAdder()).increment();
        }
    }

    double perSecond() {
        return micros.getTotalCount() * 1e9 / (until - from);
    }

    /** The least client's count over the greatest's. */
    double fairness() {
        LongSummaryStatistics counts =
                shares.values().stream().mapToLong(LongAdder::sum).summaryStatistics();
        return shares.size() < work.clients() ? 0 : (double) counts.getMin() / counts.getMax();
    }

    static void inParallel(List<Callable<Void>> tasks) throws Exception {
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            for (Future<Void> task : threads.invokeAll(tasks, 5, TimeUnit.MINUTES)) {
                task.get();
            }
        } finally {
            threads.shutdownNow();
        }
    }
}
