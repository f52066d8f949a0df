package io.github.clickhouselock.load.client;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.client.LoadWatch.Outcome;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.OwnServers;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * Puts what became of a load in the user's terms, and tells whoever watches.
 *
 * @param rejection makes the user's exception of a reason, as {@code doubt} does
 */
public record Outcomes(
        LockClient client,
        OwnServers servers,
        Loads loads,
        Function<String, RuntimeException> rejection,
        Function<String, RuntimeException> doubt) {
    public interface Work<T> {
        T run(TableName target) throws InterruptedException;
    }

    public <T> T reading(Supplier<T> read) {
        try {
            return read.get();
        } catch (StoreException e) {
            throw servers.failure(e);
        }
    }

    public <T> T explained(String table, Work<T> work) throws InterruptedException {
        TableName target = reading(() -> loads.target(table));
        try {
            return work.run(target);
        } catch (RuntimeException e) {
            throw explain(target, e);
        }
    }

    private RuntimeException explain(TableName target, RuntimeException failure) throws InterruptedException {
        if (failure instanceof BadData bad) {
            return rejection.apply(bad.reason());
        }
        if (failure instanceof InDoubt) {
            return doubt.apply(String.valueOf(failure.getMessage()));
        }
        if (failure instanceof StoreException ofStore) {
            loads.lookAfreshAt(target);
            if (Thread.interrupted()) {
                throw new InterruptedException(failure.getMessage());
            }
            return servers.failure(ofStore);
        }
        return failure instanceof LockLostException
                ? servers.failure(StoreException.unavailable(failure.getMessage() + ". Try again"))
                : failure;
    }

    /** {@code load} gives the tally of each body, or nothing if they were skipped. */
    public List<Tally> observed(String table, List<String> ids, long startedAt, Work<List<Tally>> load)
            throws InterruptedException {
        AtomicReference<Outcome> ofFailure = new AtomicReference<>(Outcome.FAILED);
        List<Tally> loaded;
        try {
            loaded = explained(table, target -> {
                try {
                    return load.run(target);
                } catch (BadData | InDoubt e) {
                    ofFailure.set(e instanceof BadData ? Outcome.REJECTED : Outcome.IN_DOUBT);
                    throw e;
                }
            });
        } catch (RuntimeException e) {
            failed(table, ids, startedAt, requireNonNull(ofFailure.get()), e);
            throw e;
        } catch (InterruptedException e) {
            tell(table, Outcome.FAILED, 0, startedAt);
            throw e;
        }
        Outcome outcome = loaded.isEmpty() ? Outcome.SKIPPED : Outcome.LOADED;
        loads.watch().ended(nameOf(table), ids, outcome, "");
        tell(table, outcome, loaded.stream().mapToLong(Tally::rows).sum(), startedAt);
        return loaded;
    }

    public void failed(String table, List<String> ids, long startedAt, Outcome outcome, RuntimeException failure) {
        String reason = Text.oneLine(requireNonNullElse(failure.getMessage(), failure.toString()));
        // In an outage, a note would only make the failure slower.
        boolean mayBeOutage = failure instanceof LockStoreException store && store.isRetryable();
        if (loads.watch().ended(nameOf(table), ids, outcome, reason)
                && !mayBeOutage
                && loads.watch().isNoteDue(nameOf(table))) {
            loads.noteFailure(table, reason);
        }
        tell(table, outcome, 0, startedAt);
    }

    private void tell(String table, Outcome outcome, long rows, long startedAt) {
        client.internals()
                .events()
                .loadEnded(
                        table,
                        outcome.name().toLowerCase(Locale.ROOT),
                        rows,
                        Duration.ofNanos(System.nanoTime() - startedAt));
    }

    public void requireOwn(String table, Lease held) {
        String name = reading(() -> loads.lockName(loads.target(table)));
        if (!held.name().equals(name) || !client.internals().isOwnExclusive(held)) {
            throw new IllegalArgumentException(
                    "A load into " + Text.quote(table) + " needs lock " + Text.quote(name)
                            + " for itself, so it cannot run under a shared one, one with permits, another client's, or another name");
        }
    }

    /** For an append that has its outcome, or gets it through {@code first}. */
    public List<Tally> observed(Append append, long startedAt, Work<?> first) throws InterruptedException {
        return observed(
                append.member().options().table(), List.of(append.member().id()), startedAt, target -> {
                    first.run(target);
                    try {
                        return append.outcome().join().stream().toList();
                    } catch (CompletionException e) {
                        throw (RuntimeException) requireNonNull(e.getCause());
                    }
                });
    }

    /** The lock table's database may be unknown while no server answers. */
    private String nameOf(String table) {
        return TargetNames.lockName(TargetNames.parse(table, servers.knownDatabase()), servers.knownDatabase());
    }
}
