package io.github.clickhouselock.faults;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.OptionalLong;

/**
 * What became of a run's counter. A write that was not acknowledged may count or not.
 *
 * @param stored the value that a last holder read, if the run got that far
 */
record CounterHistory(List<Increment> attempted, List<Increment> acknowledged, OptionalLong stored) {
    /** The holder with this token read one less than this value, and wrote it. */
    record Increment(int worker, long token, long value) {}

    String summary() {
        return "%d increments acknowledged of %d attempted, stored value %s"
                .formatted(acknowledged.size(), attempted.size(), stored.isPresent() ? stored.getAsLong() : "not read");
    }

    List<Violation> violations() {
        List<Violation> violations = new ArrayList<>();
        Increment highest = null;
        for (Increment increment : acknowledged.stream()
                .sorted(Comparator.comparingLong(Increment::token))
                .toList()) {
            if (highest != null && increment.value() <= highest.value()) {
                violations.add(new Violation(Violation.Kind.INCREMENT_LOST, increment + " came after " + highest));
            } else {
                highest = increment;
            }
        }
        if (stored.isPresent()) {
            long last = stored.getAsLong();
            if (highest != null && last < highest.value()) {
                violations.add(new Violation(Violation.Kind.INCREMENT_LOST, last + " is stored after " + highest));
            }
            if (last > attempted.size()) {
                violations.add(new Violation(
                        Violation.Kind.INCREMENT_INVENTED, last + " is stored after " + attempted.size() + " writes"));
            }
        }
        return violations;
    }
}
