package io.github.clickhouselock.load.replicas;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.Polling;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Findings;
import io.github.clickhouselock.load.run.Look;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;

/** Finds what has arrived of a committed load, once this replica can tell and a second one has it too. */
record Arrivals(LoadCatalog catalog, Replicas replicas, ReplicaStaging staging) {

    List<Look> of(Workspace workspace, Progress progress) throws InterruptedException {
        ReplicaParts reader = new ReplicaParts(catalog, workspace, progress);
        List<Look> looks = new ArrayList<>();
        for (Plan.Move planned : workspace.plan().moves()) {
            Optional<Look> usual = reader.ifAllShow(planned);
            Look look = usual.isPresent() ? usual.get() : closerLook(reader, planned);
            if (look.table() != null
                    && reader.progress().hasBegun()
                    && Findings.of(List.of(look)).partlyIn()) {
                awaitSecondCopy(workspace, look);
            }
            looks.add(look);
        }
        return looks;
    }

    private Look closerLook(ReplicaParts reader, Plan.Move planned) throws InterruptedException {
        Optional<Plan.Move> move = Described.follow(catalog, planned);
        if (move.isEmpty()) {
            return reader.withoutTable(planned);
        }
        if (planned.partitions().values().stream().anyMatch(mark -> mark.stagedRows() > 0)) {
            staging.fetch(reader.workspace(), move.get());
        }
        return caughtUp(reader, move.get());
    }

    /** Waits for as long as the replica's backlog keeps it from telling, and it works on that. */
    private Look caughtUp(ReplicaParts reader, Plan.Move move) throws InterruptedException {
        AtomicReference<Look> latest = new AtomicReference<>();
        AtomicBoolean isWorking = new AtomicBoolean();
        BooleanSupplier canTell = () -> {
            Backlog backlog = Backlog.of(catalog, move.into());
            Look look = reader.look(move, backlog);
            latest.set(look);
            isWorking.set(backlog.isWorking());
            return Findings.of(List.of(look)).next() != Findings.Next.WAIT;
        };
        Duration patience = Backlog.patienceWith(reader.workspace());
        while (!Polling.within(patience, canTell) && isWorking.get()) {
            patience = Backlog.LONGEST_STALL;
        }
        return requireNonNull(latest.get());
    }

    private void awaitSecondCopy(Workspace workspace, Look look) throws InterruptedException {
        Plan.Move move = look.move();
        TableRef table = new TableRef(move.into(), move.identity(), true);
        boolean isConfirmed = replicas.awaitOne(
                () -> staging.peers(table),
                "what the " + workspace.load().describe() + " has put into " + move.into(),
                peer -> ReplicaParts.copyOn(peer.catalog(), look));
        if (!isConfirmed && staging.hasOnlyUnlistedPeers(move.into())) {
            staging.awaitUnlisted(move.into(), workspace.source(move.source()));
        }
    }
}
