package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.client.Append;
import io.github.clickhouselock.load.client.LoadWatch.Outcome;
import io.github.clickhouselock.load.client.Loads;
import io.github.clickhouselock.load.model.BadData;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.OwnServers;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;

/** Puts what became of a load in the user's terms, and tells whoever watches. */
record Outcomes(LockClient client, OwnServers servers, Loads loads) {
    interface Work<T> {
        T run(TableName target) throws InterruptedException;
    }

    <T> T reading(Supplier<T> read) {
        try {
            return read.get();
        } catch (StoreException e) {
            throw servers.failure(e);
        }
    }

    <T> T explained(String table, Work<T> work) throws InterruptedException {
        TableName target = reading(() -> loads.target(table));
        try {
            return work.run(target);
        } catch (RuntimeException e) {
            RuntimeException explained = explain(target, e);
            if (e instanceof StoreException && Thread.interrupted()) {
                throw new InterruptedException(e.getMessage());
            }
            throw explained;
        }
    }

    private RuntimeException explain(TableName target, RuntimeException failure) {
        if (failure instanceof BadData bad) {
            return new LoadRejectedException(bad.reason());
        }
        if (failure instanceof InDoubt) {
            return new LoadInDoubtException(String.valueOf(failure.getMessage()));
        }
        if (failure instanceof StoreException ofStore) {
            loads.lookAfreshAt(target);
            return servers.failure(ofStore);
        }
        return failure instanceof LockLostException
                ? servers.failure(StoreException.unavailable(failure.getMessage() + ". Try again"))
                : failure;
    }

    /** {@code load} gives the tally of each body, or nothing if they were skipped. So does this, as results. */
    List<LoadResult> observed(String table, List<String> ids, long startedAt, Work<List<Tally>> load)
            throws InterruptedException {
        List<Tally> loaded;
        try {
            loaded = explained(table, load);
        } catch (RuntimeException e) {
            failed(table, ids, startedAt, e);
            throw e;
        } catch (InterruptedException e) {
            tell(table, Outcome.FAILED, 0, startedAt);
            throw e;
        }
        Outcome outcome = loaded.isEmpty() ? Outcome.SKIPPED : Outcome.LOADED;
        loads.watch().ended(nameOf(table), ids, outcome, "");
        tell(table, outcome, loaded.stream().mapToLong(Tally::rows).sum(), startedAt);
        return loaded.isEmpty()
                ? Collections.nCopies(ids.size(), new LoadResult(true, 0))
                : loaded.stream()
                        .map(each -> new LoadResult(false, each.rows(), each.badRows()))
                        .toList();
    }

    void failed(String table, List<String> ids, long startedAt, RuntimeException failure) {
        Outcome outcome = failure instanceof LoadRejectedException
                ? Outcome.REJECTED
                : failure instanceof LoadInDoubtException ? Outcome.IN_DOUBT : Outcome.FAILED;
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

    void requireOwn(String table, Lease held) {
        String name = reading(() -> loads.lockName(loads.target(table)));
        if (!held.name().equals(name) || !client.internals().isOwnExclusive(held)) {
            throw new IllegalArgumentException(
                    "A load into " + Text.quote(table) + " needs lock " + Text.quote(name)
                            + " for itself, so it cannot run under a shared one, one with permits, another client's, or another name");
        }
    }

    /** For an append that has its outcome, or gets it through {@code first}. */
    LoadResult observed(Append append, long startedAt, Work<?> first) throws InterruptedException {
        return observed(
                        append.member().options().table(),
                        List.of(append.member().id()),
                        startedAt,
                        target -> {
                            first.run(target);
                            try {
                                return append.outcome().join().stream().toList();
                            } catch (CompletionException e) {
                                throw (RuntimeException) requireNonNull(e.getCause());
                            }
                        })
                .get(0);
    }

    /** The lock table's database may be unknown while no server answers. */
    private String nameOf(String table) {
        return TargetNames.lockName(TargetNames.parse(table, servers.knownDatabase()), servers.knownDatabase());
    }
}
