package io.github.clickhouselock.faults;

import io.github.clickhouselock.faults.Violation.Kind;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * What a run of loads observed, and its judgement.
 *
 * @param files how many were offered, numbered from 0
 * @param rows by table and file, the row numbers in order
 * @param doubts the reason for each file that the operator had to settle
 * @param leftovers the loads' own tables that outlasted the last cleanup
 */
record LoadHistory(
        int files,
        List<LoadEvent> events,
        Map<String, Map<Integer, List<Integer>>> rows,
        Map<Integer, String> doubts,
        boolean serverWasKilled,
        List<String> leftovers,
        List<String> errors) {
    private static final List<Integer> WHOLE =
            IntStream.range(0, Inbox.ROWS_PER_FILE).boxed().toList();

    static Set<Integer> acknowledged(List<LoadEvent> events) {
        return events.stream()
                .filter(LoadEvent::isAcknowledged)
                .map(LoadEvent::file)
                .collect(Collectors.toSet());
    }

    Set<Integer> doubted() {
        Set<Integer> doubted = new TreeSet<>(doubts.keySet());
        events.stream()
                .filter(event -> event.outcome() == LoadEvent.Outcome.IN_DOUBT)
                .forEach(event -> doubted.add(event.file()));
        return doubted;
    }

    List<Violation> violations() {
        List<Violation> violations = new ArrayList<>();
        Set<Integer> acknowledged = acknowledged(events);
        Set<Integer> all = IntStream.range(0, files).boxed().collect(Collectors.toCollection(TreeSet::new));
        rows.values().forEach(table -> all.addAll(table.keySet()));
        for (int file : all) {
            boolean isAnywhere = rows.values().stream().anyMatch(table -> table.containsKey(file));
            rows.forEach((table, byFile) -> {
                List<Integer> found = byFile.getOrDefault(file, List.of());
                String evidence = "file " + file + " has rows " + found + " in " + table;
                if (Set.copyOf(found).size() < found.size()) {
                    violations.add(new Violation(Kind.LOAD_DOUBLED, evidence));
                } else if (!found.equals(WHOLE) && (isAnywhere || acknowledged.contains(file))) {
                    violations.add(new Violation(isAnywhere ? Kind.LOAD_PARTIAL : Kind.LOAD_LOST, evidence));
                }
            });
            if (!acknowledged.contains(file)) {
                violations.add(new Violation(Kind.LOAD_UNFINISHED, "file " + file + " was never acknowledged"));
            }
        }
        for (int file : doubted()) {
            String reason = doubts.getOrDefault(file, "");
            if (!serverWasKilled || !reason.contains("it was cut short")) {
                violations.add(new Violation(Kind.LOAD_DOUBTED_WITHOUT_CRASH, "file " + file + ": " + reason));
            }
        }
        leftovers.forEach(table -> violations.add(new Violation(Kind.LOAD_TABLE_LEFT, table)));
        errors.forEach(error -> violations.add(new Violation(Kind.UNEXPECTED_ERROR, error)));
        return violations;
    }
}
