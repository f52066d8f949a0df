package io.github.clickhouselock.store;

/** How a claim ends. */
public sealed interface Ending {
    /** The holder never got the lock. */
    record Withdrawn() implements Ending {}

    /** The work ended under a valid lease. The name stays taken for {@code coolNanos}, if that is positive. */
    record Released(long coolNanos) implements Ending {}

    /** The lease was lost, so the next holder must hear that the work may be half done. */
    record Abandoned() implements Ending {}

    /** Abandoned for passing {@code holdAtMost}, so the claim is still this client's. The name cools as after a release. */
    record Overstayed(long coolNanos) implements Ending {}

    /** How long the name stays taken, if that is positive. */
    default long coolNanos() {
        return 0;
    }

    default boolean leavesWorkHalfDone() {
        return this instanceof Abandoned || this instanceof Overstayed;
    }
}
