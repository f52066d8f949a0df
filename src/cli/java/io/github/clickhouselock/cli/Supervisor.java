package io.github.clickhouselock.cli;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Sees a started command through: passes signals on, waits for what a signal leaves, and stops it all on a loss. */
final class Supervisor {
    private static final long TICK_MILLIS = 100;
    private static final int TICKS_BETWEEN_LOOKS = 10;
    private static final int TICKS_BEFORE_NOTICE = 20;
    /** A command that outlives a signal such as HUP by this long has dealt with it, and was not ended by it. */
    private static final long SIGNAL_COUNTS_FOR = TimeUnit.SECONDS.toNanos(10);

    private final Process command;
    private final ProcessFamily family;
    private final Lease lease;
    private final Watchdog watchdog;
    private final GroupWitness witness;
    private final Queue<Signal> arrived = new ConcurrentLinkedQueue<>();
    private final Semaphore news = new Semaphore(0);
    private final Set<Signal> sentToGroup = new HashSet<>();
    private boolean toldToEnd;
    private long signalCountsUntil = System.nanoTime();

    Supervisor(Process command, String mark, Lease lease, Watchdog watchdog, GroupWitness witness) {
        this.command = command;
        this.family = new ProcessFamily(command.toHandle(), mark);
        this.lease = lease;
        this.watchdog = watchdog;
        this.witness = witness;
    }

    /** Any thread may call it. */
    void signal(Signal signal) {
        arrived.add(signal);
        news.release();
    }

    int awaitEnd(Duration grace) {
        boolean endedUnderTheLock = false;
        try {
            Terminal.giveUpOutput();
            // What the group got before the command started has not reached it.
            witness.forget();
            lease.onLost(loss -> news.release());
            var unused = command.onExit().thenRun(news::release);
            awaitCommand();
            if (lease.isValid() && endedAfterSignal()) {
                awaitLeftovers();
            }
            if (lease.isValid()) {
                watchdog.close();
                endedUnderTheLock = stillHeld();
            }
            return endedUnderTheLock ? command.exitValue() : ExitStatus.LOST;
        } finally {
            if (!endedUnderTheLock) {
                List<ProcessHandle> survivors = family.stop(grace);
                if (!survivors.isEmpty()) {
                    Terminal.say("Could not end these processes of the job: " + ids(survivors));
                }
            }
        }
    }

    private void awaitCommand() {
        for (long tick = 0; command.isAlive() && lease.isValid(); tick++) {
            // Also before a signal, which may cut the line from the command to its descendants.
            if (tick % TICKS_BETWEEN_LOOKS == 0 || !arrived.isEmpty()) {
                watchdog.watch(family.known());
            }
            passSignalsTo(List.of(command.toHandle()));
            pause();
        }
    }

    // The command can die of a Ctrl-C before this process has heard of it, so the witness is asked too.
    private boolean endedAfterSignal() {
        var unclaimed = witness.unclaimed();
        sentToGroup.addAll(unclaimed);
        return toldToEnd
                || signalCountsUntil - System.nanoTime() > 0
                || !arrived.isEmpty()
                || !unclaimed.isEmpty()
                || ExitStatus.meansSignal(command.exitValue());
    }

    private void awaitLeftovers() {
        List<ProcessHandle> left = family.running();
        left.stream().filter(process -> !isHandlingSignal(process)).forEach(ProcessHandle::destroy);
        for (long tick = 0; !left.isEmpty() && lease.isValid(); tick++) {
            watchdog.watch(left);
            if (tick == TICKS_BEFORE_NOTICE) {
                Terminal.say("The command has ended. The lock is held until these processes of it have: " + ids(left));
            }
            passSignalsTo(left);
            pause();
            left = family.running();
        }
    }

    // A TERM on top of the Ctrl-C that it caught would cut its clean-up short.
    private boolean isHandlingSignal(ProcessHandle process) {
        return ProcFiles.isInOurGroup(process)
                && sentToGroup.stream().anyMatch(signal -> ProcFiles.catches(process, signal));
    }

    private void passSignalsTo(List<ProcessHandle> processes) {
        for (Signal signal = arrived.poll(); signal != null; signal = arrived.poll()) {
            toldToEnd |= Set.of("TERM", "INT").contains(signal.name());
            signalCountsUntil = System.nanoTime() + SIGNAL_COUNTS_FOR;
            boolean toGroup = witness.saw(signal);
            if (toGroup) {
                sentToGroup.add(signal);
            }
            for (ProcessHandle process : processes) {
                if (process.isAlive() && !(toGroup && ProcFiles.isInOurGroup(process))) {
                    Signals.send(signal, process);
                }
            }
        }
    }

    private void pause() {
        watchdog.leaseEndsIn(lease.remaining());
        try {
            boolean unused = news.tryAcquire(TICK_MILLIS, TimeUnit.MILLISECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new IllegalStateException("Interrupted while the command ran", e);
        }
    }

    // A force release shows only in a renewal.
    private boolean stillHeld() {
        try {
            lease.renew();
        } catch (LockLostException reportedOnClose) {
            return false;
        } catch (LockStoreException e) {
            Terminal.say("Could not check for a force release: " + e.getMessage());
        }
        return true;
    }

    private static String ids(List<ProcessHandle> processes) {
        return processes.stream().map(process -> Long.toString(process.pid())).collect(Collectors.joining(", "));
    }
}
