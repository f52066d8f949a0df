package io.github.clickhouselock.cli;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStatus;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.internal.Text;
import java.time.temporal.ChronoUnit;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/** Says once what a wait is for. */
final class WaitNotice {
    private static final Executor SOON = CompletableFuture.delayedExecutor(500, TimeUnit.MILLISECONDS);

    private WaitNotice() {}

    static void show(LockClient client, String name, Future<?> wait) {
        SOON.execute(() -> {
            if (wait.isDone()) {
                return;
            }
            Optional<String> reason = reason(client, name);
            if (reason.isEmpty()) {
                show(client, name, wait);
            } else if (!wait.isDone()) {
                Terminal.say("Waiting for lock " + Text.quote(name) + ": " + reason.get());
            }
        });
    }

    private static Optional<String> reason(LockClient client, String name) {
        try {
            LockStatus status = client.status(name);
            // Until it has stepped back into line, this process's own claim is listed as a holder.
            return status.holders().stream()
                    .filter(holder -> !holder.owner().equals(client.owner())
                            || !status.waiters().isEmpty())
                    .findFirst()
                    .map(holder -> "held by " + holder.owner() + " since "
                            + holder.since().truncatedTo(ChronoUnit.SECONDS));
        } catch (LockStoreException e) {
            return Optional.ofNullable(e.getMessage());
        }
    }
}
