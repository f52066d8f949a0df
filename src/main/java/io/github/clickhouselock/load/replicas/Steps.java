package io.github.clickhouselock.load.replicas;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.Alters;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.Polling;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;

/** Sends a publish's steps through one replica, and tells when an earlier holder's have ended. */
record Steps(LoadCatalog catalog, Commits commits, Replicas replicas, Server home) {
    private static final int STEPS_OF_A_STATEMENT = 50;

    void publish(TableLock lock, Workspace workspace, List<Definitions> expected) {
        int done = 0;
        for (Plan.Move move : workspace.plan().moves()) {
            List<Plan.Step> steps = move.steps();
            for (int from = 0; from < steps.size(); from += STEPS_OF_A_STATEMENT) {
                List<Plan.Step> some = steps.subList(from, Math.min(steps.size(), from + STEPS_OF_A_STATEMENT));
                send(lock, workspace, new Progress(done, "", "", ""), move.into(), some, expected);
                done += some.size();
            }
        }
    }

    void repeatStep(TableLock lock, Workspace workspace) {
        Progress progress = commits.progress(workspace);
        if (progress.isInAStep()) {
            Plan.Step step = workspace.plan().steps().get(progress.done());
            send(
                    lock,
                    workspace,
                    progress,
                    Described.follow(catalog, step.move()).orElse(step.move()).into(),
                    List.of(step),
                    List.of());
        }
    }

    private void send(
            TableLock lock,
            Workspace workspace,
            Progress from,
            TableName into,
            List<Plan.Step> steps,
            List<Definitions> expected) {
        List<String> alters = steps.stream()
                .map(step -> "ALTER TABLE " + into.sql() + " "
                        + Alters.copy(workspace.source(step.move().source()), step))
                .toList();
        Alters.guarded(
                catalog.server(),
                lock,
                catalog.isThisServer() + " AND " + Alters.areUnchanged(expected),
                commits.publishing(
                        workspace, from, alters, Replicas.active(catalog, into).own()));
    }

    void awaitQuiet(Workspace workspace) throws InterruptedException {
        if (!Polling.within(Backlog.patienceWith(workspace), () -> isQuiet(workspace))) {
            throw new OutOfReach(
                    "replica " + Text.quote(commits.progress(workspace).replica())
                            + " may still be publishing it. Start that replica if it is down, and run cleanup with it in the URL");
        }
    }

    /**
     * A step that was begun has ended once its replica shows no such statement, or has lost its session in Keeper. A frozen one
     * might still get a new session first, so an attach also needs the table's window of deduplication behind it.
     */
    private boolean isQuiet(Workspace workspace) {
        Progress progress = commits.progress(workspace);
        if (!progress.isInAStep()) {
            return true;
        }
        Plan.Move move = workspace.plan().steps().get(progress.done()).move();
        TableRef table = Described.byIdentity(catalog, move.into(), move.identity())
                .map(Described::table)
                .orElse(null);
        if (table == null) {
            return true;
        }
        Replicas.Active active = Replicas.active(catalog, table.name());
        if (active.own().equals(progress.replica())) {
            return !catalog.isBusyWith(workspace);
        }
        if (!active.others().contains(progress.replica())) {
            return !move.appends()
                    || Window.of(catalog, table.name()).isOpen()
                    || !Replicas.has(catalog, table.name(), progress.replica());
        }

        AtomicBoolean isIdle = new AtomicBoolean();
        replicas.peers(home, table, active).stream()
                .filter(peer -> peer.name().equals(progress.replica()))
                .forEach(peer -> Replicas.quietly(
                        () -> isIdle.set(!replicas.on(peer.server()).catalog().isBusyWith(workspace))));
        return isIdle.get();
    }
}
