package io.github.clickhouselock.keys;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.KeyStore.Mark;
import io.github.clickhouselock.store.Loop;
import java.time.Duration;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gathers the marks that a poll keeps from expiring, so that they share statements. It lives on the loop. */
final class Prolongations {
    private static final Logger LOG = LoggerFactory.getLogger(Prolongations.class);
    private static final long LONGEST_GATHER = TimeUnit.SECONDS.toNanos(1);
    private static final int MOST_MARKS = 10_000;

    private final Loop loop;
    private final KeyStore keys;
    private final Duration retention;
    private final Runnable afterWrite;
    private final Map<String, Mark> gathered = new HashMap<>();
    private final Set<String> underWay = new HashSet<>();
    private CompletableFuture<Void> writing = completedFuture(null);
    private Loop.Alarm alarm = Loop.Alarm.NONE;
    private long dueAt;

    Prolongations(Loop loop, KeyStore keys, Duration retention, Runnable afterWrite) {
        this.loop = loop;
        this.keys = keys;
        this.retention = retention;
        this.afterWrite = afterWrite;
    }

    /** Takes a mark that has less than half of the retention left. If that fails, a later look offers it again. */
    void offer(Mark mark) {
        long left = TimeUnit.MICROSECONDS.toNanos(mark.expiresAt() - mark.seenAt());
        if (left >= retention.toNanos() / 2 || underWay.contains(mark.name())) {
            return;
        }
        long wait = Math.min(LONGEST_GATHER, left / 4);
        long latest = loop.nanoTime() + wait;
        if (gathered.isEmpty() || latest - dueAt < 0) {
            dueAt = latest;
            alarm.cancel();
            alarm = loop.schedule(wait, this::write);
        }
        gathered.put(mark.name(), mark);
        if (gathered.size() == MOST_MARKS) {
            write();
        }
    }

    /** Completes once every write so far is over. It never fails. */
    CompletableFuture<Void> write() {
        alarm.cancel();
        List<Mark> marks = List.copyOf(gathered.values());
        gathered.clear();
        if (!marks.isEmpty()) {
            marks.forEach(mark -> underWay.add(mark.name()));
            writing = CompletableFuture.allOf(writing, send(marks));
        }
        return writing;
    }

    private CompletableFuture<Void> send(List<Mark> marks) {
        return Futures.calling(() -> keys.prolong(marks, retention))
                .thenRun(afterWrite)
                .exceptionally(failure -> {
                    LOG.debug("Could not prolong finished keys", failure);
                    return null;
                })
                .thenRun(() -> marks.forEach(mark -> underWay.remove(mark.name())));
    }
}
