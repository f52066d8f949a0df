package io.github.clickhouselock.cli;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockLostException;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The user's command: it shares this process's input and output, gets its signals, and is stopped on a loss. */
final class Job {
    private static final String PREFIX = "CLICKHOUSE_LOCK_";

    private final List<String> command;
    private final Duration grace;
    private final CompletableFuture<Integer> calledOff = new CompletableFuture<>();
    private @Nullable Process process;

    Job(List<String> command, Duration grace) {
        this.command = command;
        this.grace = grace;
    }

    /** Completes with an exit status if a signal comes before the command has started, which it then never does. */
    CompletableFuture<Integer> calledOff() {
        return calledOff;
    }

    synchronized void signal(String name, int number) {
        if (process == null) {
            calledOff.complete(ExitStatus.BEFORE_SIGNALS + number);
        } else if (process.isAlive()) {
            Signals.send(name, process.toHandle());
        }
    }

    int run(Lease lease) {
        Process started;
        synchronized (this) {
            if (calledOff.isDone() || !lease.isValid()) {
                return calledOff.getNow(ExitStatus.LOST);
            }
            try {
                started = describe(lease).start();
            } catch (IOException e) {
                Terminal.say(String.valueOf(e.getMessage()));
                return String.valueOf(e.getMessage()).matches("(?s).*error(=|: )2\\b.*")
                        ? ExitStatus.NOT_FOUND
                        : ExitStatus.CANNOT_RUN;
            }
            process = started;
        }
        CompletableFuture<LockLostException> loss = new CompletableFuture<>();
        lease.onLost(loss::complete);
        CompletableFuture.anyOf(started.onExit(), loss).join();
        if (!lease.isValid()) {
            new ProcessFamily(started.toHandle(), PREFIX + "ID=" + lease.id()).stop(grace);
            return ExitStatus.LOST;
        }
        return started.exitValue();
    }

    private ProcessBuilder describe(Lease lease) {
        ProcessBuilder builder = new ProcessBuilder(command).inheritIO();
        Map<String, String> environment = builder.environment();
        environment.put(PREFIX + "NAME", lease.name());
        environment.put(PREFIX + "ID", lease.id());
        environment.put(PREFIX + "ABANDONED", Boolean.toString(lease.abandoned()));
        // Under classic there are none, and those of an outer run must not pass for them.
        environment.remove(PREFIX + "TOKEN");
        environment.remove(PREFIX + "GUARD");
        lease.token().ifPresent(token -> {
            environment.put(PREFIX + "TOKEN", Long.toString(token));
            environment.put(PREFIX + "GUARD", lease.guard());
        });
        return builder;
    }
}
