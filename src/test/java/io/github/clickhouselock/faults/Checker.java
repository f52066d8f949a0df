package io.github.clickhouselock.faults;

import io.github.clickhouselock.faults.Hold.End;
import io.github.clickhouselock.faults.Violation.Kind;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Judges a history, and touches nothing else. It relies only on what the recorded times prove. */
final class Checker {
    static final Duration RECOVERY_LIMIT = Duration.ofSeconds(20);

    private final List<Violation> violations = new ArrayList<>();
    private final Map<String, Integer> concurrency = new TreeMap<>();

    /** The violations, and the most valid holders that each name had at once. */
    record Findings(List<Violation> violations, Map<String, Integer> concurrency) {
        List<Kind> kinds() {
            return violations.stream().map(Violation::kind).distinct().toList();
        }

        Findings and(List<Violation> more) {
            return new Findings(
                    Stream.concat(violations.stream(), more.stream()).toList(), concurrency);
        }
    }

    private Checker() {}

    static Findings check(History history, boolean fenced) {
        Checker checker = new Checker();
        Map<String, List<Hold>> byName = history.holds().stream()
                .sorted(Comparator.comparingLong(Hold::entered))
                .collect(Collectors.groupingBy(Hold::name));
        byName.forEach((name, holds) -> {
            checker.exclusion(name, holds);
            checker.losses(holds);
            if (fenced) {
                checker.tokens(holds);
            }
        });
        history.healings().forEach(healing -> checker.progress(healing, history.holds(), byName.keySet()));
        history.holds().stream()
                .filter(hold -> hold.end() == End.OPEN)
                .forEach(hold -> checker.report(Kind.LEFT_HELD, hold + " never ended"));
        history.leftovers().forEach(claim -> checker.report(Kind.LEFT_HELD, claim));
        history.errors().forEach(error -> checker.report(Kind.UNEXPECTED_ERROR, error));
        return new Findings(checker.violations, checker.concurrency);
    }

    private void exclusion(String name, List<Hold> holds) {
        List<Hold> inside = new ArrayList<>();
        for (Hold hold : holds.stream().filter(Hold::isProven).toList()) {
            inside.removeIf(earlier -> earlier.provenUntil() < hold.entered());
            inside.add(hold);
            concurrency.merge(name, inside.size(), Math::max);
            if (inside.stream().anyMatch(one -> one.permits() > 0 && inside.size() > one.permits())) {
                report(Kind.OVERLAP, "valid at once: " + inside);
            }
        }
    }

    private void losses(List<Hold> holds) {
        for (int i = 0; i < holds.size(); i++) {
            Hold hold = holds.get(i);
            if (hold.end() == End.LOST || hold.end() == End.KILLED) {
                continue;
            }
            holds.subList(i + 1, holds.size()).stream()
                    .takeWhile(rival -> rival.entered() < hold.lastSeen())
                    .filter(rival -> hold.isExclusive() || rival.isExclusive())
                    .filter(rival -> rival.validNoEarlierThan() > hold.entered() || rival.token() > hold.token())
                    .findFirst()
                    .ifPresent(rival -> report(Kind.UNREPORTED_LOSS, hold + " was overtaken by " + rival));
        }
    }

    // A hold is earlier if it had entered before a moment at which the other was valid.
    private void tokens(List<Hold> holds) {
        Hold highest = null;
        Hold highestExclusive = null;
        int next = 0;
        for (Hold hold : holds.stream()
                .sorted(Comparator.comparingLong(Hold::validNoEarlierThan))
                .toList()) {
            while (next < holds.size() && holds.get(next).entered() < hold.validNoEarlierThan()) {
                Hold earlier = holds.get(next++);
                highest = higher(highest, earlier);
                highestExclusive = earlier.isExclusive() ? higher(highestExclusive, earlier) : highestExclusive;
            }
            Hold floor = hold.isExclusive() ? highest : highestExclusive;
            if (hold.token() <= 0) {
                report(Kind.TOKEN_ORDER, hold + " has no token");
            } else if (floor != null && hold.token() <= floor.token()) {
                report(Kind.TOKEN_ORDER, hold + " came after " + floor);
            }
        }
    }

    private static Hold higher(Hold best, Hold other) {
        return best == null || other.token() > best.token() ? other : best;
    }

    private void progress(History.Healing healing, List<Hold> holds, Set<String> names) {
        Set<String> stuckNames = new TreeSet<>(names);
        Set<Integer> stuckWorkers = new TreeSet<>(healing.workers());
        for (Hold hold : holds) {
            long after = hold.entered() - healing.at();
            if (hold.end() == End.COMPLETED && after > 0 && after <= RECOVERY_LIMIT.toNanos()) {
                stuckNames.remove(hold.name());
                stuckWorkers.remove(hold.worker());
            }
        }
        if (!stuckNames.isEmpty() || !stuckWorkers.isEmpty()) {
            report(Kind.NO_PROGRESS, "names " + stuckNames + " and workers " + stuckWorkers + " after " + healing);
        }
    }

    private void report(Kind kind, String evidence) {
        violations.add(new Violation(kind, evidence));
    }
}
