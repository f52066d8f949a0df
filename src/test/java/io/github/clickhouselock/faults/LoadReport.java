package io.github.clickhouselock.faults;

import java.nio.file.Path;
import java.util.List;
import java.util.stream.Collectors;

/** The outcome of a run of loads. Its faults are those that took effect. */
record LoadReport(Plan plan, LoadHistory history, List<Fault> faults, long seconds, Path journals) {
    List<Violation> violations() {
        return history.violations();
    }

    boolean reachedTargets() {
        return loads() >= plan.acquisitions() && faults.size() >= plan.faults();
    }

    private int loads() {
        return LoadHistory.acknowledged(history.events()).size();
    }

    String summary() {
        List<Violation> violations = violations();
        return """
                loads under %s, seed %d: %d seconds%s
                  files loaded     %d
                  attempts         %s
                  faults           %d %s
                  in doubt         %d %s
                  violations       %d %s
                  journals         %s
                """.formatted(
                        plan.protocol()
                                + (plan.onReplicas() ? " into replicated tables (" + plan.loadsReplicasIn() + ")" : ""),
                        plan.seed(),
                        seconds,
                        reachedTargets() ? "" : ", TARGETS NOT REACHED",
                        loads(),
                        Report.tally(history.events().stream().map(LoadEvent::outcome)),
                        faults.size(),
                        Report.tally(faults.stream()),
                        history.doubted().size(),
                        history.doubted(),
                        violations.size(),
                        Report.tally(violations.stream().map(Violation::kind)),
                        journals)
                + violations.stream()
                        .map(Violation::kind)
                        .distinct()
                        .flatMap(kind -> violations.stream()
                                .filter(each -> each.kind() == kind)
                                .limit(3))
                        .map(violation -> "  " + violation + "\n")
                        .collect(Collectors.joining());
    }
}
