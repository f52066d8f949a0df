package io.github.clickhouselock.load.read;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * On which line each row of a body begins. A format without lines has the row's number.
 *
 * @param shifts from each of these rows on, a row's line is this much further
 * @param lastKnown the last row for which that is known
 */
public record Places(NavigableMap<Long, Long> shifts, long lastKnown) {
    public static final Places ROWS = new Places(new TreeMap<>(Map.of(0L, 0L)), 0);

    /** For a row that is counted from 1. */
    public String of(long row) {
        return row <= lastKnown
                ? "line " + (row + requireNonNull(shifts.floorEntry(row)).getValue())
                : "row " + row;
    }

    /** The same number in SQL. */
    public String sql(String row) {
        return row + " + if(" + row + " > " + lastKnown + ", 0, transform(roundDown(" + row + ", " + shifts.keySet()
                + "), " + shifts.keySet() + ", " + shifts.values() + ", 0))";
    }
}
