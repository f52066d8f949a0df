package io.github.clickhouselock.cli;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockMode;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Durations;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.ParentCommand;
import picocli.CommandLine.Spec;

/** Holds a lock around a command. */
@Command(
        name = "run",
        customSynopsis = "clickhouse-lock run NAME [OPTIONS] -- COMMAND [ARGS...]",
        description = "Hold a lock while a command runs.",
        footer = "%nExample: clickhouse-lock run orders --state --skip-if-busy -- ./copy-orders.sh",
        exitCodeListHeading = "Exits with the command's status, or:%n",
        exitCodeList = {
            "2:Wrong usage",
            "65:The state file cannot be stored",
            "69:ClickHouse failed",
            "75:The lock was busy",
            "76:The lease was lost"
        })
@SuppressWarnings("NullAway.Init") // picocli fills in the fields
final class RunCommand implements Callable<Integer> {
    private static final Duration LONGEST_GRACE = Duration.ofSeconds(10);

    @ParentCommand
    Commands parent;

    @Spec
    CommandSpec spec;

    @Parameters(index = "0", paramLabel = "NAME", description = "The lock's full name, such as sales:2025-01.")
    String name;

    @Parameters(index = "1..*", arity = "1..*", paramLabel = "COMMAND", description = "The command and its arguments.")
    List<String> command;

    @Option(names = "--timeout", description = "How long to wait for the lock; 30s by default. 0 does not wait.")
    @Nullable
    String timeout;

    @Option(
            names = "--skip-if-busy",
            description = "Exit with 0 and no output if the lock is busy. It does not wait without --timeout.")
    boolean skipIfBusy;

    @Option(
            names = "--state",
            description =
                    "Put the lock's state in the file that CLICKHOUSE_LOCK_STATE_FILE names, and store that file if the command succeeds.")
    boolean state;

    @Option(names = "--lease", description = "How long the lock outlives this process; 5m by default.")
    String lease = Defaults.LEASE;

    @Option(
            names = "--hold-at-least",
            description = "Keep the lock taken for this long, even if the command ends sooner.")
    String holdAtLeast = "0";

    @Option(names = "--shared", description = "Run beside other shared holders.")
    boolean shared;

    @Option(names = "--permits", description = "Run as one of at most this many holders.")
    int permits = 1;

    @Option(names = "--owner", description = "How others see this holder; pid@host by default.")
    @Nullable
    String owner;

    @Option(names = "--history", description = "Keep this run in the history for this long [CLICKHOUSE_LOCK_HISTORY].")
    @Nullable
    String history;

    @Override
    public Integer call() {
        requireSeparator();
        if (state && (shared || permits > 1)) {
            throw new IllegalArgumentException(
                    "Only an exclusive holder may write the state; remove --shared or --permits, or read it with: clickhouse-lock state get");
        }
        Duration leaseTime = Durations.parse("--lease", lease);
        LockRequest request = LockRequest.of(name)
                .withTimeout(
                        Durations.parse("--timeout", requireNonNullElse(timeout, skipIfBusy ? "0" : Defaults.TIMEOUT)))
                .withLease(leaseTime)
                .withHoldAtLeast(Durations.parse("--hold-at-least", holdAtLeast))
                .withMode(shared ? LockMode.SHARED : LockMode.EXCLUSIVE)
                .withPermits(permits);
        String keep = ClientOptions.setting(history, "CLICKHOUSE_LOCK_HISTORY");
        // A lease is lost a tenth early. The command gets half of that to end by itself.
        Job job = new Job(
                InheritedPipes.reachableIn(command), Collections.min(List.of(leaseTime.dividedBy(20), LONGEST_GRACE)));
        job.takeOverSignals();
        try (LockClient client = parent.options
                .server()
                .owner(owner)
                .history(keep == null ? null : Durations.parse("--history", keep))
                .build()) {
            if (state) {
                client.internals().requireTokens("--state");
            }
            CompletableFuture<Lease> wait = client.acquireAsync(request);
            job.calledOff().thenRun(() -> wait.cancel(false));
            if (!skipIfBusy) {
                WaitNotice.show(client, name, wait);
            }
            return runUnder(client, wait.join(), job);
        } catch (CancellationException signalled) {
            return job.calledOff().join();
        } catch (CompletionException e) {
            if (skipIfBusy && e.getCause() instanceof LockTimeoutException) {
                return 0;
            }
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    // Without it, an option that was meant for the command could be taken for one of ours.
    private void requireSeparator() {
        List<String> args = spec.commandLine().getParseResult().originalArgs();
        int separator = args.indexOf("--");
        if (separator < 0 || args.size() - separator - 1 < command.size()) {
            throw new IllegalArgumentException(
                    "Put -- before the command, as in: clickhouse-lock run sales -- dbt run");
        }
    }

    private int runUnder(LockClient client, Lease lease, Job job) {
        try (lease) {
            int status = ExitStatus.CLICKHOUSE_FAILED;
            try {
                status = state ? runWithState(client, lease, job) : job.run(lease, null);
                return status;
            } finally {
                if (status != 0) {
                    lease.markFailed();
                }
            }
        }
    }

    private static int runWithState(LockClient client, Lease lease, Job job) {
        try (StateFile file = new StateFile(lease.readState())) {
            int status = job.run(lease, file);
            if (status == 0) {
                // The state must not run ahead of a guarded mutation that may yet fail.
                client.internals().awaitMutations(lease);
                file.storeIfChanged(lease);
            }
            return status;
        } catch (IOException e) {
            Terminal.say("The state file could not be used: " + e.getMessage());
            return ExitStatus.REJECTED;
        }
    }
}
