package io.github.clickhouselock.faults;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.LockTimeoutException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;

/** A worker's threads, each of which repeats one kind of work until they are drained. */
final class Senders {
    private final SplittableRandom seeds;
    private final List<Thread> threads = new ArrayList<>();
    private volatile boolean stopping;

    Senders(long seed) {
        seeds = new SplittableRandom(seed);
    }

    void start(Consumer<SplittableRandom> turn) {
        SplittableRandom random = seeds.split();
        Thread thread = new Thread(() -> {
            while (!stopping) {
                turn.accept(random);
            }
        });
        threads.add(thread);
        thread.start();
    }

    void drain() throws InterruptedException {
        stopping = true;
        for (Thread thread : threads) {
            thread.join();
        }
    }

    /** Whether the component says that a fault may end in this. */
    static boolean isPromised(Exception failure) {
        return failure instanceof LockLostException
                || failure instanceof LockTimeoutException
                || failure instanceof LockStoreException;
    }

    static void pause(int millis) {
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(millis));
    }
}
