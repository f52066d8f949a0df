package io.github.clickhouselock.faults;

import java.util.List;

/**
 * All that a run observed.
 *
 * @param errors exchanges that ended in an exception that the component does not promise
 * @param leftovers claims that stayed in the table after the workers had gone idle
 */
record History(List<Hold> holds, List<Healing> healings, List<String> errors, List<String> leftovers) {
    /** The end of a fault, with the workers that it had hit. */
    record Healing(Fault fault, List<Integer> workers, long at) {}
}
