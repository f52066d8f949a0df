package io.github.clickhouselock.load.run;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.run.ReplicaEvidence.Finding;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Puts the {@link ReplicaEvidence} of all steps together. An operator decides whole partitions here. */
final class ReplicaFindings {
    private ReplicaFindings() {}

    static Findings of(List<Look> looks) {
        List<Plan.Move> left = new ArrayList<>();
        Map<Integer, List<Part>> arrived = new TreeMap<>();
        List<String> undecided = new ArrayList<>();
        List<String> kept = new ArrayList<>();
        Set<Finding> all = EnumSet.noneOf(Finding.class);
        for (Look look : looks) {
            Plan.Move move = look.move();
            Look.Trail trail = requireNonNull(look.trail());
            Map<String, Finding> open = new TreeMap<>();
            for (String partition : move.partitions().keySet()) {
                ReplicaEvidence evidence = new ReplicaEvidence(
                        look.of(partition), requireNonNull(trail.standings().get(partition)), trail);
                Finding finding = move.appends() ? evidence.ofAppend() : evidence.ofReplacement();
                all.add(finding);
                if (finding != Finding.DONE) {
                    open.put(partition, finding);
                    if (move.appends() && !evidence.arrived().isEmpty()) {
                        arrived.computeIfAbsent(move.source(), first -> new ArrayList<>())
                                .addAll(evidence.arrived());
                    }
                }
            }
            // If one partition of a replacement is undecided then so are the others, since they may change meanwhile.
            boolean isAllUndecided = !move.appends() && open.containsValue(Finding.UNDECIDED);
            open.forEach((partition, finding) -> {
                kept.add(Findings.nameOf(move.source(), partition));
                if (isAllUndecided || finding == Finding.UNDECIDED) {
                    undecided.add(Findings.nameOf(move.source(), partition));
                }
            });
            if (!open.isEmpty()) {
                left.add(move.only(open.keySet()));
            }
        }
        return new Findings(
                left, arrived, undecided, kept, all.contains(Finding.DONE) || !arrived.isEmpty(), next(all));
    }

    private static Findings.Next next(Set<Finding> all) {
        if (all.contains(Finding.WAIT)) {
            return Findings.Next.WAIT;
        }
        if (all.contains(Finding.REPEAT)) {
            return Findings.Next.REPEAT_STEP;
        }
        return all.contains(Finding.DUE_UNDER_NEW_IDENTITY) ? Findings.Next.STAGE_ANEW : Findings.Next.PUBLISH;
    }
}
