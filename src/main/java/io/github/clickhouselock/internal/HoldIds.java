package io.github.clickhouselock.internal;

/** A hold's id shows whether it may outlive its holder, which no protocol then has to store. */
public final class HoldIds {
    private static final String DETACHABLE = "d-";

    private HoldIds() {}

    public static String of(String unique, boolean detachable) {
        return detachable ? DETACHABLE + unique : unique;
    }

    /** A handoff adds a dot and a count to its claim's id. */
    public static String claimOf(String id) {
        return id.replaceFirst("\\.\\d+$", "");
    }

    /** Only these may be adopted: any other claim may have been handed on to a holder that its id does not name. */
    public static boolean isDetachable(String id) {
        return id.startsWith(DETACHABLE);
    }
}
