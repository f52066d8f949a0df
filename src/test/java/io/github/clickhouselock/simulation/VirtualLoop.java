package io.github.clickhouselock.simulation;

import io.github.clickhouselock.store.Loop;
import java.time.Duration;
import java.util.Comparator;
import java.util.TreeSet;

/** A loop on virtual time, on the caller's thread. */
final class VirtualLoop implements Loop {
    private static final long EPOCH_MICROS = 1_700_000_000_000_000L;

    private final TreeSet<Task> tasks =
            new TreeSet<>(Comparator.comparingLong(Task::at).thenComparingLong(Task::order));
    private long now;
    private long order;

    @Override
    public long nanoTime() {
        return now;
    }

    long serverTime() {
        return EPOCH_MICROS + now / 1000;
    }

    @Override
    public void execute(Runnable task) {
        schedule(0, task);
    }

    @Override
    public Alarm schedule(long delayNanos, Runnable action) {
        // Even an immediate task takes a microsecond, so that time always moves on.
        Task task = new Task(now + Math.max(1000, delayNanos), order++, action);
        tasks.add(task);
        return () -> tasks.remove(task);
    }

    void runFor(Duration time) {
        long end = now + time.toNanos();
        while (!tasks.isEmpty() && tasks.first().at() <= end) {
            Task task = tasks.pollFirst();
            now = Math.max(now, task.at());
            task.action().run();
        }
        now = end;
    }

    /** Time passes and nothing runs, as in a process that is paused. */
    void freezeFor(Duration time) {
        now += time.toNanos();
    }

    private record Task(long at, long order, Runnable action) {}
}
