package io.github.clickhouselock.faults;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;

/**
 * What became of a run's keys.
 *
 * @param marked the keys that the table holds as finished
 */
record KeyHistory(List<KeyEvent> events, Set<String> marked) {
    long count(KeyEvent.Step step) {
        return events.stream().filter(event -> event.step() == step).count();
    }

    Set<String> keys(KeyEvent.Step step) {
        return events.stream()
                .filter(event -> event.step() == step)
                .map(KeyEvent::key)
                .collect(Collectors.toCollection(TreeSet::new));
    }

    /** The keys that were offered, and lack either their work or their mark. */
    List<String> unfinished() {
        Set<String> worked = keys(KeyEvent.Step.WORKED);
        return keys(KeyEvent.Step.OFFERED).stream()
                .filter(key -> !worked.contains(key) || !marked.contains(key))
                .toList();
    }

    String summary() {
        int offered = keys(KeyEvent.Step.OFFERED).size();
        return "%d finished of %d, from %d offers, %d starts, %d confirms and %d accepted"
                .formatted(
                        offered - unfinished().size(),
                        offered,
                        count(KeyEvent.Step.OFFERED),
                        count(KeyEvent.Step.STARTED),
                        count(KeyEvent.Step.CONFIRMED),
                        count(KeyEvent.Step.ACCEPTED));
    }

    List<Violation> violations() {
        List<Violation> violations = new ArrayList<>();
        Set<String> worked = new HashSet<>();
        Map<String, KeyEvent> confirmed = new HashMap<>();
        for (KeyEvent event :
                events.stream().sorted(Comparator.comparingLong(KeyEvent::at)).toList()) {
            if (event.step() == KeyEvent.Step.WORKED) {
                worked.add(event.key());
            } else if (event.step() == KeyEvent.Step.ACCEPTED && !worked.contains(event.key())) {
                violations.add(new Violation(Violation.Kind.KEY_ACCEPTED_UNRUN, event.toString()));
            }
            KeyEvent earlier = confirmed.get(event.key());
            // A second confirm shows a repeat whose add was already under way at the first.
            if (earlier != null && (event.step() == KeyEvent.Step.STARTED || event.step() == KeyEvent.Step.CONFIRMED)) {
                violations.add(new Violation(Violation.Kind.KEY_REPEATED, event + " came after " + earlier));
            }
            if (event.step() == KeyEvent.Step.CONFIRMED) {
                confirmed.putIfAbsent(event.key(), event);
            }
        }
        unfinished().forEach(key -> violations.add(new Violation(Violation.Kind.KEY_UNFINISHED, key)));
        return violations;
    }
}
