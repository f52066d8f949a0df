package io.github.clickhouselock.store;

/** The SQL condition with which ClickHouse refuses a stale holder's write. */
public final class Guard {
    /** For a lease that is already over. */
    public static final String NEVER = requiring("SELECT 0");

    private Guard() {}

    /** True if the query returns true, and an error otherwise: a false condition would drop the rows silently. */
    public static String requiring(String isHeld) {
        return "(throwIf(NOT ifNull((" + isHeld + " SETTINGS read_overflow_mode='throw',"
                + " timeout_overflow_mode='throw'), 0), 'clickhouse-lock: the lease is gone') = 0)";
    }
}
