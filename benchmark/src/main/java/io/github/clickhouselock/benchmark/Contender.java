package io.github.clickhouselock.benchmark;

import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;

/** A lock under test. */
interface Contender {
    String name();

    default boolean runs(Work work) {
        return true;
    }

    /** A client with connections of its own, as a separate node would have. Ours get a table for each work. */
    Client connect(Work work) throws Exception;

    interface Client extends AutoCloseable {
        /** Keeps this many cycles in flight until the run is over. */
        void drive(int inFlight, Run run) throws Exception;

        @Override
        void close();
    }

    /** A client that needs a thread for each cycle in flight. */
    interface BlockingClient extends Client {
        /** Takes the lock, runs the segment and releases. */
        void cycle(String name, Runnable segment) throws Exception;

        @Override
        default void drive(int inFlight, Run run) throws Exception {
            List<Callable<Void>> loops = Collections.nCopies(inFlight, () -> {
                while (!run.isOver()) {
                    long start = System.nanoTime();
                    cycle(run.nextName(), run::segment);
                    run.record(this, start);
                }
                return null;
            });
            Run.inParallel(loops);
        }
    }
}
