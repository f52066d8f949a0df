package io.github.clickhouselock.faults;

import io.github.clickhouselock.faults.MutationEvent.Step;
import java.util.ArrayList;
import java.util.List;

/** What became of a run's guarded mutations. */
record MutationHistory(List<MutationEvent> events) {
    long count(Step step) {
        return events.stream().filter(event -> event.step() == step).count();
    }

    String summary() {
        return "%d accepted, %d seen applied after an orderly release"
                .formatted(count(Step.ACCEPTED), count(Step.APPLIED));
    }

    List<Violation> violations() {
        List<Violation> violations = new ArrayList<>();
        for (MutationEvent event : events) {
            if (event.step() == Step.NOT_APPLIED) {
                violations.add(new Violation(Violation.Kind.MUTATION_DROPPED, event.toString()));
            } else if (event.subject() < event.observer()
                    && (event.step() == Step.APPLIED_LATE || (event.step() == Step.UNFINISHED && cameBefore(event)))) {
                violations.add(new Violation(Violation.Kind.MUTATION_LEFT, event.toString()));
            }
        }
        return violations;
    }

    // A stale holder may send one at any time, and only the holder after that must find it gone.
    private boolean cameBefore(MutationEvent seen) {
        return events.stream()
                .anyMatch(sent -> sent.subject() == seen.subject()
                        && (sent.step() == Step.ACCEPTED_IN_TIME
                                || (sent.step() == Step.ACCEPTED && sent.at() < seen.at())));
    }
}
