package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Carries out an operator's answer to a load in doubt. */
record Settling(Home home, TableLock lock) {
    /** For one undecided part, or for all of them. The load ends with the last. */
    void settle(Workspace found, Settlement settlement, @Nullable String part) throws InterruptedException {
        if (settlement == Settlement.DISCARD && part != null) {
            throw new IllegalArgumentException(
                    "A load is discarded whole. To drop one part, settle that part as already loaded");
        }
        Recovery recovery = new Recovery(home, lock);
        Publisher publisher = new Publisher(home, lock);
        Workspace workspace = recovery.takeOver(found).orElse(null);
        if (workspace == null) {
            return;
        }
        Findings findings = recovery.inspect(workspace).findings();
        boolean partlyIn =
                workspace.plan().remainder().partlyIn() || !findings.arrived().isEmpty();
        if (settlement == Settlement.DISCARD) {
            if (partlyIn && workspace.load().mode() == LoadMode.APPEND) {
                throw new IllegalArgumentException(
                        "A part of the " + found.load().describe()
                                + " is in, and loading it again would double that. Publish the rest, or drop it by settling the load as already loaded");
            }
            publisher.recordDiscarded(workspace);
            return;
        }
        Plan.Doubt doubt = requireNonNull(workspace.plan().doubt());
        List<String> undecided = new ArrayList<>(doubt.undecided().isEmpty() ? findings.kept() : doubt.undecided());
        if (part != null && !undecided.contains(part)) {
            throw new IllegalArgumentException("The " + found.load().describe() + " has no undecided part "
                    + Text.quote(part) + ". It has: " + String.join(", ", undecided));
        }
        Set<String> decided = part == null ? Set.copyOf(undecided) : Set.of(part);
        undecided.removeAll(decided);
        undecided.retainAll(findings.kept());
        List<Plan.Move> left = settlement == Settlement.ALREADY_LOADED
                ? without(workspace, findings.left(), decided)
                : findings.left();
        boolean isVouchedFor = settlement == Settlement.ALREADY_LOADED;
        if (!undecided.isEmpty()) {
            publisher.store(workspace.having(workspace
                    .plan()
                    .having(
                            workspace.plan().remainder().having(left, partlyIn || isVouchedFor),
                            new Plan.Doubt(doubt.reason(), undecided))));
            return;
        }
        try {
            new Replanner(home, workspace, true).finish(publisher, left, partlyIn, isVouchedFor);
        } catch (Replanner.Obstacle obstacle) {
            throw new LoadInDoubtException(
                    "The " + found.load().describe() + " stays in doubt: " + obstacle.getMessage());
        }
    }

    /** Drops these parts of an append, or takes these partitions out of a replacement. */
    private List<Plan.Move> without(Workspace workspace, List<Plan.Move> moves, Set<String> names) {
        Parts parts = new Parts(home, workspace);
        List<Plan.Move> left = new ArrayList<>();
        for (Plan.Move move : moves) {
            Set<String> partitions = new HashSet<>(move.partitions().keySet());
            partitions.removeIf(id -> names.contains(Findings.nameOf(move.source(), id)));
            if (move.appends()) {
                Map<String, Part> staged = parts.staged(move);
                List<Part> dropped =
                        names.stream().map(staged::get).filter(Objects::nonNull).toList();
                parts.dropStaged(move.source(), dropped);
                partitions.removeIf(
                        id -> dropped.stream().anyMatch(part -> part.partition().equals(id))
                                && staged.values().stream()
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
