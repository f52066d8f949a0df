package io.github.clickhouselock.examples.reload;

import java.util.Locale;

/** A summary of the data. Distinct days are counted so that duplicates and gaps cannot cancel out. */
record Totals(long rows, long days, double precipitation) {
    @Override
    public String toString() {
        return String.format(
                Locale.ROOT, "%,d rows for %,d days, %,.1f mm of precipitation", rows, days, precipitation);
    }
}
