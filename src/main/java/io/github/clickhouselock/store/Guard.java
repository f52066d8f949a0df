package io.github.clickhouselock.store;

/** The SQL condition with which ClickHouse refuses a stale holder's write. */
public final class Guard {
    /** Every guard has this text, and its claim's id as a literal. */
    public static final String MESSAGE = "clickhouse-lock: the lease is gone";

    private static final String REVOKED = ".ending";

    /** For a lease that is already over. */
    public static final String NEVER = requiring("SELECT 0");

    private Guard() {}

    /** The id that a claim goes by once its guard, which looks for its first id, has been revoked. */
    public static String revokedId(String id) {
        return firstId(id) + REVOKED;
    }

    public static String firstId(String id) {
        return id.endsWith(REVOKED) ? id.substring(0, id.length() - REVOKED.length()) : id;
    }

    /** True if the query returns true, and an error otherwise: a false condition would drop the rows silently. */
    public static String requiring(String isHeld) {
        return "(throwIf(NOT ifNull((" + isHeld + " SETTINGS read_overflow_mode='throw',"
                + " timeout_overflow_mode='throw'), 0), '" + MESSAGE + "') = 0)";
    }
}
