package io.github.clickhouselock.store;

/**
 * What a contender asks for. Times are nanoseconds.
 *
 * @param retryDelay zero for adaptive
 * @param tryOnce it takes no place in line when the lock is busy
 * @param permits see {@link Sharing}
 */
public record ClaimSpec(
        String name, String id, long lease, long settle, long retryDelay, boolean tryOnce, int permits) {
    private static final String DETACHABLE = "d-";

    /** The id shows whether the hold is detachable, which no protocol then has to store. */
    public static String id(String unique, boolean detachable) {
        return detachable ? DETACHABLE + unique : unique;
    }

    /** Only these may be adopted: any other claim may have been handed on to a holder that its id does not name. */
    public static boolean namesDetachable(String id) {
        return id.startsWith(DETACHABLE);
    }

    /** Whether the hold may outlive this client's interest in it. */
    public boolean detachable() {
        return namesDetachable(id);
    }

    /** For a hold that was found by its id, and is only renewed or ended. */
    public static ClaimSpec adopted(String name, String id, long lease) {
        return new ClaimSpec(name, id, lease, 0, 0, true, Sharing.EXCLUSIVE);
    }
}
