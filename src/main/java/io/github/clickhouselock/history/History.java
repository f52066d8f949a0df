package io.github.clickhouselock.history;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.events.Events;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.HistoryStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Writes history in the background, from a bounded buffer. Recording never blocks and never fails. */
public final class History {
    /** The values of the {@code outcome} column. Released readers fail on any other. */
    public enum Outcome {
        RELEASED,
        DETACHED,
        LOST,
        BUSY,
        FAILED
    }

    static final int MOST_ROWS = 10_000;

    private static final Logger LOG = LoggerFactory.getLogger(Events.LOGGER);
    private static final long INTERVAL = TimeUnit.SECONDS.toNanos(1);
    private static final long PATIENCE_SECONDS = 2;
    private static final int BATCH = 10_000;
    /** Some seconds of the fastest handoffs, for a write that is slow or that first creates the table. */
    private static final int ROOM = 100_000;

    private static final int ROOM_WHILE_FAILING = 10_000;

    private final Loop loop;
    private final HistoryStore store;
    private final @Nullable Duration retention;
    private final String clientId;
    private final String owner;
    private final Queue<HistoryStore.Entry> buffer = new LinkedBlockingQueue<>(ROOM);
    private final AtomicLong recorded = new AtomicLong();
    private final AtomicLong dropped = new AtomicLong();
    private final AtomicBoolean scheduled = new AtomicBoolean();
    private final AtomicBoolean hurrying = new AtomicBoolean();
    private final AtomicLong batchesWritten = new AtomicLong();
    private volatile boolean failing;

    // These live on the loop.
    private CompletableFuture<Void> writing = completedFuture(null);
    private Loop.Alarm alarm = Loop.Alarm.NONE;
    private boolean closed;

    /** With no {@code retention} it only reads. */
    public History(Loop loop, HistoryStore store, @Nullable Duration retention, String clientId, String owner) {
        this.loop = loop;
        this.store = store;
        this.retention = retention;
        this.clientId = clientId;
        this.owner = owner;
    }

    public boolean isOn() {
        return retention != null;
    }

    public void record(String name, long token, Duration waited, Duration held, Outcome outcome, boolean workFailed) {
        if (retention == null) {
            return;
        }
        HistoryStore.Entry entry = new HistoryStore.Entry(
                clientId + "-" + recorded.incrementAndGet() + (workFailed ? HistoryStore.Entry.WORK_FAILED : ""),
                Instant.now(),
                name,
                owner,
                token,
                waited.toMillis(),
                held.toMillis(),
                outcome.name().toLowerCase(Locale.ROOT));
        if ((failing && buffer.size() >= ROOM_WHILE_FAILING) || !buffer.offer(entry)) {
            dropped.incrementAndGet();
        }
        writeSoon();
        hurryIfFull();
    }

    // A table that fails is left to the schedule.
    private void hurryIfFull() {
        if (!failing && buffer.size() >= BATCH && hurrying.compareAndSet(false, true)) {
            loop.execute(() -> write().thenRun(() -> {
                if (!closed) {
                    hurrying.set(false);
                    hurryIfFull();
                }
            }));
        }
    }

    private void writeSoon() {
        if (scheduled.compareAndSet(false, true)) {
            loop.execute(() -> alarm = closed ? Loop.Alarm.NONE : loop.schedule(INTERVAL, this::writeOnSchedule));
        }
    }

    private void writeOnSchedule() {
        write().thenRun(() -> {
            scheduled.set(false);
            if (!buffer.isEmpty()) {
                writeSoon();
            }
        });
    }

    /** After any write that is under way. It never fails: rows stay in the buffer until they are acknowledged. */
    private CompletableFuture<Void> write() {
        writing = writing.thenCompose(earlier -> writeOldest(buffer.size()).exceptionally(this::failed));
        return writing;
    }

    private CompletableFuture<Void> writeOldest(int rows) {
        if (rows == 0 || closed) {
            return completedFuture(null);
        }
        List<HistoryStore.Entry> batch =
                buffer.stream().limit(Math.min(rows, BATCH)).toList();
        return Futures.calling(() -> store.append(batch, requireNonNull(retention)))
                .thenRun(() -> written(batch.size()))
                .thenCompose(done -> writeOldest(rows - batch.size()));
    }

    private void written(int rows) {
        for (int i = 0; i < rows; i++) {
            buffer.remove();
        }
        failing = false;
        batchesWritten.incrementAndGet();
        warnOfDropped(dropped.getAndSet(0));
    }

    private @Nullable Void failed(Throwable failure) {
        if (!failing && !closed) {
            LOG.warn(
                    "Could not write the history of locks, and will try again: {}",
                    StoreException.of(failure).getMessage());
        }
        failing = true;
        return null;
    }

    private static void warnOfDropped(long rows) {
        if (rows > 0) {
            LOG.warn("{} rows of history were dropped, because they could not be written in time", rows);
        }
    }

    /** So that a reader finds this client's own rows, and closing loses none. It waits while batches get through. */
    private void writeNow() {
        CompletableFuture<Void> all =
                CompletableFuture.supplyAsync(this::write, loop).thenCompose(Function.identity());
        long before;
        do {
            before = batchesWritten.get();
            all.copy()
                    .completeOnTimeout(null, PATIENCE_SECONDS, TimeUnit.SECONDS)
                    .join();
        } while (!all.isDone() && batchesWritten.get() != before);
    }

    /** The newest first. */
    public CompletableFuture<List<HistoryStore.Entry>> read(Scope scope, Instant since) {
        writeNow();
        return CompletableFuture.supplyAsync(() -> store.read(scope, since, MOST_ROWS), loop)
                .thenCompose(Function.identity());
    }

    public void close() {
        writeNow();
        CompletableFuture.runAsync(
                        () -> {
                            if (!closed) {
                                closed = true;
                                alarm.cancel();
                                store.close();
                                warnOfDropped(dropped.getAndSet(0) + buffer.size());
                            }
                        },
                        loop)
                .join();
    }
}
