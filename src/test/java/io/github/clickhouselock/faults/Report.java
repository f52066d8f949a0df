package io.github.clickhouselock.faults;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The outcome of a run. Its faults are those that took effect. */
record Report(
        Plan plan,
        History history,
        List<Hold.Extra> extras,
        MutationHistory mutations,
        CounterHistory counter,
        KeyHistory keys,
        List<Fault> faults,
        Checker.Findings findings,
        long seconds,
        Path journals) {
    long injected() {
        return faults.stream()
                .filter(fault -> fault.target != Fault.Target.STANDING)
                .count();
    }

    long ended(Hold.End end) {
        return history.holds().stream().filter(hold -> hold.end() == end).count();
    }

    long holdsWith(Hold.Extra extra) {
        return extras.stream().filter(extra::equals).count();
    }

    boolean reachedTargets() {
        return history.holds().size() >= plan.acquisitions()
                && injected() >= plan.faults()
                && (plan.isClassic()
                        || (mutations.count(MutationEvent.Step.APPLIED) > 0
                                && !counter.acknowledged().isEmpty()
                                && keys.count(KeyEvent.Step.CONFIRMED) > 0));
    }

    String summary() {
        StringBuilder text = new StringBuilder("""
                %s, seed %d: %d seconds%s
                  acquisitions     %d, with %d pairs of names, %d guarded statements and %d from a lingering claim
                  faults           %d (not counting profile and time zone) %s
                  losses reported  %d
                  holders killed   %d
                  most at once     %s, and 1 on any other name
                  mutations        %s
                  counter          %s
                  keys             %s
                  violations       %d %s
                  journals         %s
                """.formatted(
                        plan.protocol(),
                        plan.seed(),
                        seconds,
                        reachedTargets() ? "" : ", TARGETS NOT REACHED",
                        history.holds().size(),
                        holdsWith(Hold.Extra.SECOND_NAME),
                        holdsWith(Hold.Extra.GUARDED_STATEMENT),
                        holdsWith(Hold.Extra.LINGERING_CLAIM),
                        injected(),
                        tally(faults.stream()),
                        ended(Hold.End.LOST),
                        ended(Hold.End.KILLED),
                        shared(),
                        plan.isClassic() ? "not supported" : mutations.summary(),
                        plan.isClassic() ? "not supported" : counter.summary(),
                        plan.isClassic() ? "not supported" : keys.summary(),
                        findings.violations().size(),
                        tally(findings.violations().stream().map(Violation::kind)),
                        journals));
        for (Violation.Kind kind : findings.kinds()) {
            findings.violations().stream()
                    .filter(violation -> violation.kind() == kind)
                    .limit(3)
                    .forEach(violation -> text.append("  ").append(violation).append('\n'));
        }
        return text.toString();
    }

    private Map<String, Integer> shared() {
        Map<String, Integer> shared = new TreeMap<>(findings.concurrency());
        shared.values().removeIf(most -> most == 1);
        return shared;
    }

    static <T extends Comparable<T>> Map<T, Long> tally(Stream<T> items) {
        return items.collect(Collectors.groupingBy(item -> item, TreeMap::new, Collectors.counting()));
    }
}
