package io.github.clickhouselock.cli;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockStoreException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The user's command: it starts with this process's input and output, unless a signal comes first. */
final class Job {
    private static final String PREFIX = "CLICKHOUSE_LOCK_";

    private final List<String> command;
    private final Duration grace;
    // Unique in its name, so that a run inside the job adds its own mark and keeps this one.
    private final String markName =
            PREFIX + "JOB_" + UUID.randomUUID().toString().replace("-", "");
    private final CompletableFuture<Integer> calledOff = new CompletableFuture<>();
    private List<Signal> caught = List.of();
    private @Nullable Supervisor supervisor;

    Job(List<String> command, Duration grace) {
        this.command = command;
        this.grace = grace;
    }

    void takeOverSignals() {
        caught = Signals.passTo(this::signal);
    }

    /** Completes with an exit status if a signal comes before the command has started, which it then never does. */
    CompletableFuture<Integer> calledOff() {
        return calledOff;
    }

    private synchronized void signal(Signal signal) {
        if (supervisor == null) {
            calledOff.complete(ExitStatus.BEFORE_SIGNALS + signal.number());
        } else {
            supervisor.signal(signal);
        }
    }

    /** Returns the exit status once the lock may be released. */
    int run(Lease lease, @Nullable StateFile state) {
        String mark = markName + "=1";
        ProcessBuilder process = describe(lease, state);
        try (Watchdog watchdog = new Watchdog(mark, grace, state == null ? "" : state.folder.toString());
                GroupWitness witness = new GroupWitness(caught)) {
            watchdog.leaseEndsIn(lease.remaining());
            Supervisor started;
            synchronized (this) {
                if (calledOff.isDone() || !lease.isValid()) {
                    return calledOff.getNow(ExitStatus.LOST);
                }
                started = new Supervisor(process.start(), mark, lease, watchdog, witness);
                supervisor = started;
            }
            return started.awaitEnd(grace);
        } catch (IOException e) {
            Terminal.say(String.valueOf(e.getMessage()));
            return String.valueOf(e.getMessage()).matches("(?s).*error(=|: )2\\b.*")
                    ? ExitStatus.NOT_FOUND
                    : ExitStatus.CANNOT_RUN;
        }
    }

    private ProcessBuilder describe(Lease lease, @Nullable StateFile state) {
        ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
        Map<String, String> environment = builder.environment();
        environment.put(markName, "1");
        environment.put(PREFIX + "NAME", lease.name());
        environment.put(PREFIX + "ID", lease.id());
        environment.put(PREFIX + "ABANDONED", Boolean.toString(lease.abandoned()));
        // Under classic there are none, and those of an outer run must not pass for them.
        environment.remove(PREFIX + "TOKEN");
        environment.remove(PREFIX + "GUARD");
        lease.token().ifPresent(token -> {
            environment.put(PREFIX + "TOKEN", Long.toString(token));
            environment.put(PREFIX + "GUARD", guard(lease));
        });
        environment.remove(PREFIX + "STATE_FILE");
        if (state != null) {
            environment.put(PREFIX + "STATE_FILE", state.path.toString());
        }
        return builder;
    }

    /** Most jobs never use the guard, so one that cannot be had fails only the statement that it is put in. */
    private static String guard(Lease lease) {
        try {
            return lease.guard();
        } catch (LockStoreException e) {
            if (e.isRetryable()) {
                throw e;
            }
            // ClickHouse refuses an unknown column before it runs anything, and quotes its name.
            return "`" + String.valueOf(e.getMessage()).replaceAll("[^\\w .,:()-]", "") + "`";
        }
    }
}
