package io.github.clickhouselock.load.model;

import org.jspecify.annotations.Nullable;

/** The last word on an id. {@code landing} is null for a load of an earlier release, or into another table. */
public record LedgerEntry(
        long version,
        boolean loaded,
        String digest,
        long rows,
        Mode mode,
        @Nullable Landing landing) {
    public static final LedgerEntry NONE = new LedgerEntry(0, false, "", 0, Mode.APPEND, null);

    public LedgerEntry having(@Nullable Landing where) {
        return new LedgerEntry(version, loaded, digest, rows, mode, where);
    }
}
