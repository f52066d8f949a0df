package io.github.clickhouselock.faults;

import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Statements;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The faults that hit one worker. Each is healed when {@link #inflict} returns. */
final class WorkerFaults {
    private static final Duration SETUP_LIMIT = Duration.ofSeconds(3);

    private final Worker victim;
    private final List<Worker> rivals;
    private final int millis;
    private final Random random;

    WorkerFaults(Worker victim, List<Worker> all, int millis, long seed) {
        this.victim = victim;
        this.millis = millis;
        rivals = all.stream().filter(worker -> worker.index != victim.index).toList();
        random = new Random(seed);
    }

    /** Says whether the fault took effect. */
    boolean inflict(Fault fault) throws IOException, InterruptedException {
        if (fault == Fault.LATE_STATE_WRITE) {
            return repeatStateWrite();
        }
        boolean onWaiter = fault == Fault.KILL_WAITER || fault == Fault.FREEZE_WAITER;
        boolean onHolder = fault == Fault.KILL_HOLDER || fault == Fault.FREEZE_HOLDER;
        // Every worker always wants every name, so a rival's long hold makes the victim a waiter.
        Worker holder = startLongHold(onWaiter ? rivals : List.of(victim), onWaiter || onHolder);
        return switch (fault) {
            case KILL_HOLDER, KILL_WAITER -> {
                boolean waiting = holder.index != victim.index && holder.isProlonging();
                boolean holding = victim.kill();
                victim.launch();
                victim.awaitReady();
                yield onWaiter ? waiting : holding;
            }
            case FREEZE_HOLDER, FREEZE_WAITER -> {
                victim.process().freeze();
                boolean inRole = onWaiter == (holder.index != victim.index) && holder.isProlonging();
                Thread.sleep(millis);
                victim.process().thaw();
                yield inRole;
            }
            case SATURATED_POOL -> {
                victim.process().send("saturate " + millis);
                yield victim.process().awaitLine("starved").endsWith("true");
            }
            case LATENCY -> addLatency();
            case CUT_LINK -> breakLinks(FaultProxy::cut);
            case SILENT_LINK -> breakLinks(FaultProxy::silence);
            default -> disturb(FaultProxy.Fault.valueOf(fault.name()));
        };
    }

    private Worker startLongHold(List<Worker> candidates, boolean awaited) throws InterruptedException {
        // Every load needs the one table's lock, so it is held up only for a fault that needs a holder.
        if (victim.loads() && !awaited) {
            return victim;
        }
        for (Worker worker : candidates) {
            if (worker.prolong(millis + 500)) {
                Patience.until(SETUP_LIMIT, () -> !awaited || worker.isProlonging());
                return worker;
            }
        }
        return victim;
    }

    private boolean repeatStateWrite() throws InterruptedException {
        AtomicReference<String> write = new AtomicReference<>();
        victim.links.forEach(link -> link.chaos(sql -> {
            if (sql.contains("camel_lock_state") && (sql.startsWith("INSERT") || sql.startsWith("ALTER"))) {
                write.compareAndSet(null, sql);
            }
            return FaultProxy.Fault.NONE;
        }));
        boolean seen = Patience.until(Checker.RECOVERY_LIMIT, () -> write.get() != null);
        victim.links.forEach(FaultProxy::heal);
        // The first to be acknowledged may be the write itself.
        long overtaken = increments() + 2;
        return seen
                && Patience.until(Checker.RECOVERY_LIMIT, () -> increments() >= overtaken)
                && PlainStatement.send(victim.links.get(0).url(), write.get(), (int) SETUP_LIMIT.toMillis());
    }

    private long increments() {
        return Stream.concat(Stream.of(victim), rivals.stream())
                .flatMap(worker -> worker.journals.stream())
                .mapToLong(journal -> journal.acknowledged().size())
                .sum();
    }

    private boolean breakLinks(Consumer<FaultProxy> how) throws InterruptedException {
        // With two servers, sometimes one link only, so that the worker has somewhere to go.
        List<FaultProxy> links =
                random.nextInt(3) == 0 ? List.of(victim.links.get(random.nextInt(victim.links.size()))) : victim.links;
        for (FaultProxy link : links) {
            link.clearStatements();
            how.accept(link);
            link.recording(true);
        }
        Thread.sleep(millis);
        links.forEach(link -> link.recording(false));
        links.forEach(FaultProxy::heal);
        return links.stream().anyMatch(link -> !link.statements().isEmpty());
    }

    private boolean addLatency() throws InterruptedException {
        AtomicBoolean hit = new AtomicBoolean();
        victim.links.forEach(link -> link.chaos(sql -> {
            hit.set(true);
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(60));
            return FaultProxy.Fault.NONE;
        }));
        Thread.sleep(2L * millis);
        victim.links.forEach(FaultProxy::heal);
        return hit.get();
    }

    // Half of the statements, so that a protocol's steps succeed and fail in every combination.
    private boolean disturb(FaultProxy.Fault fault) throws InterruptedException {
        AtomicBoolean hit = new AtomicBoolean();
        victim.links.forEach(link -> link.chaos(sql -> {
            if (random.nextBoolean() || (fault == FaultProxy.Fault.SWALLOW && !Statements.WRITE.test(sql))) {
                return FaultProxy.Fault.NONE;
            }
            hit.set(true);
            return fault;
        }));
        Thread.sleep(millis);
        victim.links.forEach(FaultProxy::heal);
        return hit.get();
    }
}
