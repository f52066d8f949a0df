package io.github.clickhouselock.cli;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Durations;
import java.time.Duration;
import picocli.CommandLine.Option;

/** For a command that changes what a lock remembers, and so takes that lock first. */
final class ChangeOptions {
    private static final Duration LEASE = Duration.ofSeconds(30);

    @Option(names = "--timeout", description = "How long to wait for a job that holds the lock; 30s by default.")
    String timeout = Defaults.TIMEOUT;

    Lease take(LockClient client, LockRequest lock) throws InterruptedException {
        client.internals().requireTokens("This command");
        return client.acquire(
                lock.withTimeout(Durations.parse("--timeout", timeout)).withLease(LEASE));
    }
}
