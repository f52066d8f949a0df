package io.github.clickhouselock.faults;

import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;

/** Holds up one statement of a worker's next publish, so that a fault finds it holding the table's lock. */
final class PublishStall {
    private static final int MILLIS = 400;
    /** Taken in turn: the table's rows, the view's rows, the commit, the ledger and the plan. */
    private static final List<String> STEPS = List.of(
            publishInto(LoadTarget.TABLE),
            publishInto(LoadTarget.COPY),
            "(RENAME TABLE|, head = 'committed)",
            "INSERT .*'loaded'",
            "(MODIFY COMMENT|manifest = )");

    private static String publishInto(String table) {
        return "(MOVE PARTITION .*`" + table + "`|`" + table + "` ATTACH PARTITION ID '\\d)";
    }

    private final AtomicInteger orders = new AtomicInteger();
    private final AtomicReference<String> ordered = new AtomicReference<>();
    private final AtomicInteger stalled = new AtomicInteger();

    void order() {
        ordered.set(STEPS.get(orders.getAndIncrement() % STEPS.size()));
    }

    boolean isUnderWay() {
        return stalled.get() > 0;
    }

    /** The statement goes on afterwards, even if its sender has died. */
    void pass(String sql) {
        String step = ordered.get();
        if (step != null && sql.matches("(?s).*" + step + ".*") && ordered.compareAndSet(step, null)) {
            stalled.incrementAndGet();
            Senders.pause(MILLIS);
            stalled.decrementAndGet();
        }
    }
}
