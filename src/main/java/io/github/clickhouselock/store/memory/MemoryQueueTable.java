package io.github.clickhouselock.store.memory;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.queue.QueueTable;
import io.github.clickhouselock.store.queue.Row;
import io.github.clickhouselock.store.queue.Snapshot;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The {@code queue} protocol's table as it is once merged: the newest row of each slot. */
final class MemoryQueueTable implements QueueTable {
    private final Map<String, Map<String, Row>> byName = new HashMap<>();
    private final long epochMicros = ChronoUnit.MICROS.between(Instant.EPOCH, Instant.now());
    private final long startedAt = System.nanoTime();
    private long lastTime;

    private long now() {
        lastTime = Math.max(lastTime + 1, epochMicros + TimeUnit.NANOSECONDS.toMicros(System.nanoTime() - startedAt));
        return lastTime;
    }

    @Override
    public synchronized CompletableFuture<Void> append(List<Row> rows, Lane lane) {
        long now = now();
        for (Row row : rows) {
            byName.computeIfAbsent(row.name(), name -> new HashMap<>())
                    .merge(
                            row.slot(),
                            row.stampedAt(now),
                            (old, later) -> later.version() >= old.version() ? later : old);
        }
        return completedFuture(null);
    }

    @Override
    public CompletableFuture<Snapshot> read(String name, String ownSlot, Lane lane) {
        return completedFuture(snapshot(name));
    }

    @Override
    public CompletableFuture<Snapshot> peek(String name, String ownSlot) {
        return completedFuture(snapshot(name));
    }

    private synchronized Snapshot snapshot(String name) {
        return Snapshot.of(byName.getOrDefault(name, Map.of()).values(), now());
    }

    @Override
    public synchronized CompletableFuture<List<Snapshot>> scan(Scope scope) {
        return completedFuture(byName.keySet().stream()
                .filter(scope::covers)
                .map(this::snapshot)
                .toList());
    }

    @Override
    public synchronized CompletableFuture<Long> serverTime() {
        return completedFuture(now());
    }

    // No server could check this claim.
    @Override
    public String guard(Row claim) {
        return Guard.requiring("SELECT 1");
    }

    @Override
    public CompletableFuture<Void> check() {
        return completedFuture(null);
    }

    @Override
    public void close() {}
}
