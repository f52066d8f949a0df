package io.github.clickhouselock.simulation.loads;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;

/**
 * Runs blocking nodes one at a time, in an order that only the seed decides. Each has a thread, which hands over at a
 * {@link #step} and nowhere else.
 */
final class Scheduler {
    private static final ExecutorService THREADS = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "simulated-node");
        thread.setDaemon(true);
        return thread;
    });

    private final Random random;
    private final Semaphore finished = new Semaphore(0);
    private final List<Semaphore> paused = new ArrayList<>();
    private Throwable failure;

    Scheduler(Random random) {
        this.random = random;
    }

    /** Returns when all have ended, and throws the first failure of any. */
    void run(List<Runnable> nodes) {
        for (Runnable node : nodes) {
            Semaphore turn = new Semaphore(0);
            paused.add(turn);
            THREADS.execute(() -> {
                turn.acquireUninterruptibly();
                try {
                    node.run();
                } catch (RuntimeException | Error e) {
                    failure = failure == null ? e : failure;
                }
                (paused.isEmpty() ? finished : paused.remove(random.nextInt(paused.size()))).release();
            });
        }
        paused.remove(0).release();
        finished.acquireUninterruptibly();
        if (failure != null) {
            throw new AssertionError(failure.getMessage(), failure);
        }
    }

    /** Lets another node run, if there is one, until that pauses or ends. */
    void step() {
        if (!paused.isEmpty()) {
            Semaphore own = new Semaphore(0);
            paused.set(random.nextInt(paused.size()), own).release();
            own.acquireUninterruptibly();
        }
    }
}
