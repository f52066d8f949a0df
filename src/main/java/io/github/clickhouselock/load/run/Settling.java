package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.InDoubt;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Obstacle;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Workspace;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Carries out an operator's answer to a load in doubt. */
record Settling(LoadStore store, TableLock lock) {
    /** For one undecided part, or for all of them. The load ends with the last. */
    void settle(Workspace found, Answer answer, @Nullable String part) throws InterruptedException {
        if (answer == Answer.DISCARD && part != null) {
            throw new IllegalArgumentException(
                    "A load is discarded whole. To drop one part, settle that part as already loaded");
        }
        try {
            Optional<Workspace> workspace = new Recovery(store, lock).takeOver(found);
            if (workspace.isPresent() && workspace.get().needsOperator()) {
                decide(workspace.get(), answer, part);
            } else if (workspace.isPresent()) {
                giveUp(workspace.get(), answer, part);
            }
        } catch (Obstacle | OutOfReach obstacle) {
            throw new InDoubt("The " + found.load().describe() + " stays in doubt: " + obstacle.getMessage());
        }
    }

    /** For a load that waits for a replica which will not come back. Its staged rows cannot be read, so they are dropped. */
    private void giveUp(Workspace workspace, Answer answer, @Nullable String part) throws InterruptedException {
        if (answer == Answer.PUBLISH || part != null) {
            throw new OutOfReach(workspace.progress().waitsFor());
        }
        if (answer == Answer.DISCARD) {
            discard(
                    workspace,
                    workspace.plan().remainder().partlyIn()
                            || workspace.progress().hasBegun()
                            || workspace.isSharded());
        } else if (workspace.isSharded()) {
            new ShardedRecovery(store, lock, workspace).giveUp();
        } else {
            new Publisher(store, lock)
                    .end(
                            workspace,
                            new LedgerChange.Loaded(
                                    workspace, store.visible(workspace.load().target())));
        }
    }

    private void discard(Workspace workspace, boolean partlyIn) {
        if (partlyIn && workspace.load().mode() == Mode.APPEND) {
            throw new IllegalArgumentException(
                    "A part of the " + workspace.load().describe()
                            + " is in, and loading it again would double that. Publish the rest, or drop it by settling the load as already loaded");
        }
        new Publisher(store, lock).end(workspace, new LedgerChange.Discarded(workspace));
    }

    private void decide(Workspace workspace, Answer answer, @Nullable String part) throws InterruptedException {
        if (workspace.isSharded()) {
            if (answer == Answer.DISCARD) {
                discard(workspace, workspace.plan().remainder().partlyIn());
            } else {
                new ShardedRecovery(store, lock, workspace).settle(answer, part);
            }
            return;
        }
        Recovery.Inspection inspection;
        try {
            inspection = new Recovery(store, lock).inspect(workspace);
        } catch (OutOfReach e) {
            if (answer != Answer.DISCARD) {
                throw e;
            }
            discard(workspace, workspace.plan().remainder().partlyIn());
            return;
        }
        Plan.Doubt doubt = requireNonNull(workspace.plan().doubt());
        if (!doubt.undecided().isEmpty()) {
            inspection = inspection.withReplacementsLeft();
        }
        Findings findings = inspection.findings();
        boolean partlyIn = workspace.plan().remainder().partlyIn()
                || !findings.arrived().isEmpty()
                || (workspace.isOnReplicas() && findings.partlyIn());
        if (answer == Answer.DISCARD) {
            discard(workspace, partlyIn);
            return;
        }
        List<String> undecided = new ArrayList<>(doubt.undecided().isEmpty() ? findings.kept() : doubt.undecided());
        if (part != null && !undecided.contains(part)) {
            throw noSuchPart(workspace, part, undecided);
        }
        Set<String> decided = part == null ? Set.copyOf(undecided) : Set.of(part);
        undecided.removeAll(decided);
        undecided.retainAll(findings.kept());
        List<Plan.Move> left =
                answer == Answer.ALREADY_LOADED ? without(workspace, inspection, decided) : findings.left();
        boolean isVouchedFor = answer == Answer.ALREADY_LOADED;
        if (!undecided.isEmpty()) {
            store.store(
                    lock,
                    workspace.having(workspace
                            .plan()
                            .having(
                                    workspace.plan().remainder().having(left, partlyIn || isVouchedFor),
                                    new Plan.Doubt(doubt.reason(), undecided))));
            return;
        }
        // Whatever made it doubtful may also make a replicated table skip the parts that it has seen.
        new Replanner(store, lock, workspace).finish(left, partlyIn, workspace.isOnReplicas(), answer);
    }

    static IllegalArgumentException noSuchPart(Workspace workspace, String part, List<String> undecided) {
        return new IllegalArgumentException("The " + workspace.load().describe() + " has no undecided part "
                + Text.quote(part) + ". It has: " + String.join(", ", undecided));
    }

    /** Drops these parts of an append, or takes these partitions out of a replacement. */
    private List<Plan.Move> without(Workspace workspace, Recovery.Inspection inspection, Set<String> names) {
        List<Plan.Move> left = new ArrayList<>();
        for (Plan.Move move : inspection.findings().left()) {
            Set<String> partitions = new HashSet<>(move.partitions().keySet());
            partitions.removeIf(id -> names.contains(Findings.nameOf(move.source(), id)));
            if (move.appends()) {
                List<Part> staged = inspection.stillStaged(move.source());
                List<Part> dropped = staged.stream()
                        .filter(part -> names.contains(Findings.nameOf(move.source(), part)))
                        .toList();
                store.dropStaged(workspace, move.source(), dropped);
                partitions.removeIf(
                        id -> dropped.stream().anyMatch(part -> part.partition().equals(id))
                                && staged.stream()
                                        .filter(part -> part.partition().equals(id))
                                        .allMatch(dropped::contains));
            }
            if (!partitions.isEmpty()) {
                left.add(move.only(partitions));
            }
        }
        return left;
    }
}
