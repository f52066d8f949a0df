package io.github.clickhouselock;

import java.time.Duration;

/** Hears what one client's locks do, for metrics and logs. Calls come from any thread and should return quickly. */
public interface LockListener {
    default void acquired(String name, Duration waited) {}

    default void busy(String name, Duration waited) {}

    default void failed(String name, Duration waited) {}

    /** The holder closed its lease, whether or not it had been lost. */
    default void released(String name, Duration held) {}

    default void lost(String name) {}

    default void reaped(LockInfo stale) {}

    /** The outcome is {@code loaded}, {@code skipped}, {@code rejected}, {@code in_doubt} or {@code failed}. */
    default void loadEnded(String table, String outcome, long rows, Duration took) {}

    /**
     * Not API: how many of a table's commits had not ended when a load or a cleanup last looked.
     *
     * @hidden
     */
    default void loadsUnfinished(String table, int count) {}
}
