package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * What is left of a committed load.
 *
 * @param left the moves, with only the partitions that are due or undecided
 * @param arrived by staging table, the parts that are in their table too
 * @param undecided the names by which an operator decides: those of an append's parts, or of a replacement's partitions
 * @param kept the same for all that is left
 */
public record Findings(
        List<Plan.Move> left,
        Map<Integer, List<Part>> arrived,
        List<String> undecided,
        List<String> kept,
        boolean partlyIn,
        Next next) {

    /** On one server it is always the first. */
    public enum Next {
        PUBLISH,
        /** Publish the rows as parts with new identities. */
        STAGE_ANEW,
        /** Send the step whose outcome is unknown once more, and look again. */
        REPEAT_STEP,
        /** This replica cannot tell yet. */
        WAIT
    }
    /** Part names repeat between tables, and an operator's {@code ALTER} of a kept table adds to them. */
    static String nameOf(int source, Part part) {
        return nameOf(source, part.partition() + "_" + part.firstBlock() + "_" + part.lastBlock() + "_" + part.level());
    }

    static String nameOf(int source, String partOrPartition) {
        return (source == 0 ? "" : "t" + source + ":") + partOrPartition;
    }

    /** A replacement comes before what is appended with it. */
    public static Findings of(List<Look> looks) {
        if (looks.stream().anyMatch(look -> look.trail() != null)) {
            return ReplicaFindings.of(looks);
        }
        Findings replaced = ofReplacement(
                looks.stream().filter(look -> !look.move().appends()).toList());
        Findings appended =
                ofAppend(looks.stream().filter(look -> look.move().appends()).toList());
        return new Findings(
                both(replaced.left(), appended.left()),
                appended.arrived(),
                both(replaced.undecided(), appended.undecided()),
                both(replaced.kept(), appended.kept()),
                replaced.partlyIn() || appended.partlyIn(),
                Next.PUBLISH);
    }

    private static <T> List<T> both(List<T> some, List<T> more) {
        return Stream.concat(some.stream(), more.stream()).toList();
    }

    private static Findings ofAppend(List<Look> looks) {
        List<Plan.Move> left = new ArrayList<>();
        Map<Integer, List<Part>> arrived = new TreeMap<>();
        List<String> undecided = new ArrayList<>();
        List<String> kept = new ArrayList<>();
        boolean partlyIn = false;
        // Partitions go one after the other, so none was begun after one that still has a part to move.
        boolean wasReached = true;
        for (Look look : looks) {
            int source = look.move().source();
            Set<String> partitions = new HashSet<>();
            for (String partition : look.move().partitions().keySet()) {
                Evidence evidence = look.of(partition);
                if (evidence.hasVanished()) {
                    undecided.add(nameOf(source, partition));
                    kept.add(nameOf(source, partition));
                    partitions.add(partition);
                } else {
                    partlyIn |= evidence.staged().stream().mapToLong(Part::rows).sum()
                            < evidence.before().stagedRows();
                }
                boolean hasDuePart = false;
                for (Part part : evidence.staged()) {
                    Evidence.Finding finding = evidence.ofPart(part);
                    if (finding == Evidence.Finding.DONE) {
                        arrived.computeIfAbsent(source, first -> new ArrayList<>())
                                .add(part);
                        continue;
                    }
                    partitions.add(partition);
                    kept.add(nameOf(source, part));
                    hasDuePart |= finding == Evidence.Finding.DUE;
                    if (finding == Evidence.Finding.UNDECIDED && wasReached) {
                        undecided.add(nameOf(source, part));
                    }
                }
                wasReached &= !hasDuePart;
            }
            if (!partitions.isEmpty()) {
                left.add(look.move().only(partitions));
            }
        }
        return new Findings(left, arrived, undecided, kept, partlyIn || !arrived.isEmpty(), Next.PUBLISH);
    }

    /** If one partition is undecided then so are the others, since they may change while the operator is awaited. */
    private static Findings ofReplacement(List<Look> looks) {
        List<Plan.Move> left = new ArrayList<>();
        List<String> kept = new ArrayList<>();
        boolean isUndecided = false;
        boolean partlyIn = false;
        for (Look look : looks) {
            List<String> partitions = new ArrayList<>();
            for (String partition : look.move().partitions().keySet()) {
                Evidence evidence = look.of(partition);
                // Format 1 does not say which partitions the table had, so rows that may be newer are not surely so.
                Evidence.Finding finding = look.move().identity().isEmpty()
                                && evidence.before().stagedRows() == 0
                                && evidence.hasNewerRows()
                        ? Evidence.Finding.UNDECIDED
                        : evidence.ofReplacement();
                isUndecided |= finding == Evidence.Finding.UNDECIDED;
                partlyIn |= finding == Evidence.Finding.DONE;
                if (finding != Evidence.Finding.DONE) {
                    partitions.add(partition);
                    kept.add(nameOf(look.move().source(), partition));
                }
            }
            if (!partitions.isEmpty()) {
                left.add(look.move().only(partitions));
            }
        }
        return new Findings(left, Map.of(), isUndecided ? kept : List.of(), kept, partlyIn, Next.PUBLISH);
    }
}
