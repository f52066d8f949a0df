package io.github.clickhouselock.load.model;

import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * How the loads of one table stand.
 *
 * @param failure the reason of the last one that failed or was rejected; empty if none did
 * @param unfinished how many commits have not ended
 */
public record TableLoads(
        String table, @Nullable Instant lastLoad, @Nullable Instant lastFailure, String failure, int unfinished) {
    public static TableLoads none(String table) {
        return new TableLoads(table, null, null, "", 0);
    }

    /** The later of each, where two places know of one table. */
    public TableLoads and(TableLoads other) {
        TableLoads failed = isAfter(other.lastFailure, lastFailure) ? other : this;
        return new TableLoads(
                table,
                isAfter(other.lastLoad, lastLoad) ? other.lastLoad : lastLoad,
                failed.lastFailure,
                failed.failure,
                unfinished + other.unfinished);
    }

    public boolean failedLast() {
        return isAfter(lastFailure, lastLoad);
    }

    private static boolean isAfter(@Nullable Instant one, @Nullable Instant other) {
        return one != null && (other == null || one.isAfter(other));
    }
}
