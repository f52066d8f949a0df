package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;

/** Commits a load, puts it into its tables and ends it, under the table's lock. */
record Publisher(LoadStore store, TableLock lock) {

    /** After this, any holder of the table's lock finishes the plan. It fails if one has dropped or taken over the head. */
    Workspace commit(Workspace planned) {
        store.store(lock, planned);
        // The plan was stored under the lock, so a later holder sees either it or the commit.
        lock.requireValid();
        return store.rename(planned);
    }

    /** Publishes all of the plan, and ends the load. {@code target} may have been renamed since the upload. */
    void publish(Workspace committed, TableName target, List<Definitions> expected) throws InterruptedException {
        LedgerChange.Loaded loaded = deliver(committed, target, expected);
        end(loaded.workspace(), loaded);
    }

    /** The same, up to the ledger. */
    LedgerChange.Loaded deliver(Workspace committed, TableName target, List<Definitions> expected)
            throws InterruptedException {
        store.publish(lock, committed, expected);
        // A copy of a move finds nothing left. That of a replacement would erase whatever comes next, unless
        // Keeper counts the steps.
        Workspace published = committed.plan().moves().stream().allMatch(Plan.Move::appends) || committed.isOnReplicas()
                ? committed
                : fence(committed);
        return new LedgerChange.Loaded(published, verify(published, target));
    }

    /** Every statement that publishes names the head. This fails those on their way, and waits for those that are running. */
    Workspace fence(Workspace workspace) throws InterruptedException {
        Workspace renamed = store.rename(workspace);
        store.awaitQuiet(renamed);
        return renamed;
    }

    /** Returns what the target has now. */
    private Contents verify(Workspace workspace, TableName target) throws InterruptedException {
        if (workspace.isOnReplicas()) {
            return verifyOnReplicas(workspace, target);
        }
        List<Plan.Move> moves = workspace.plan().moves();
        Function<TableName, Contents> contents = store.contents(
                workspace,
                Stream.concat(
                                Stream.of(target),
                                moves.stream().flatMap(move -> Stream.of(move.into(), workspace.source(move.source()))))
                        .toList(),
                OptionalInt.empty());
        for (Plan.Move move : moves) {
            if (!Decisions.isPublished(
                    move, contents.apply(workspace.source(move.source())), contents.apply(move.into()))) {
                throw notShown(workspace, move);
            }
        }
        return contents.apply(target);
    }

    private Contents verifyOnReplicas(Workspace workspace, TableName target) throws InterruptedException {
        List<Plan.Move> missing;
        try {
            missing = Findings.of(store.arrivals(workspace)).left();
        } catch (OutOfReach e) {
            throw StoreException.unavailable(String.valueOf(e.getMessage()));
        }
        if (!missing.isEmpty()) {
            throw notShown(workspace, missing.get(0));
        }
        return store.contents(workspace, List.of(target), OptionalInt.empty()).apply(target);
    }

    private static StoreException notShown(Workspace workspace, Plan.Move move) {
        return StoreException.unavailable("Table " + move.into() + " does not show all of the "
                + workspace.load().describe() + " after its publish");
    }

    /** Writes the ledger, and only then drops the tables. */
    void end(Workspace workspace, LedgerChange lastWord) {
        store.record(lock, workspace.load().target(), lastWord);
        store.drop(workspace);
    }
}
