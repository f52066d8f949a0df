package io.github.clickhouselock.store.keeper;

import java.util.List;
import java.util.function.Predicate;

/**
 * Chooses which buckets of a round go as patches. A nearer client could win every compare-and-set, so an edit that has
 * lost a few goes as a patch, and so does one that would probably lose.
 */
final class PatchChoice {
    static final int COMPARED_TRIES = 2;
    /** Patches cost more than updates, and pay once half of the updates would fail. */
    private static final double LOSING = 0.7;

    private static final double NOTICEABLE = 0.02;
    /** A patch of more edits keeps the server so long that rivals' patches fail it about as often as an update. */
    private static final int BULK = 64;
    /** Patches can fail too, so they get the other half. */
    private static final int BULK_COMPARED_TRIES = EditRounds.MAX_TRIES / 2;

    /** One bucket's part in a round. {@code tries} are those of the edit that has had the most. */
    record Due(int edits, int tries, boolean wasJustBeaten, double rivalWritesPerOwn) {}

    private PatchChoice() {}

    /** True of the buckets that are to be patched. */
    static Predicate<Due> of(List<Due> round) {
        // Updates that share a statement fail together, so their rivals add up.
        boolean isLosing = round.stream().mapToDouble(Due::rivalWritesPerOwn).sum() >= LOSING;
        Predicate<Due> wouldLose = due -> due.wasJustBeaten() || (isLosing && due.rivalWritesPerOwn() >= NOTICEABLE);
        boolean isBulk = round.stream().filter(wouldLose).mapToInt(Due::edits).sum() > BULK;
        return isBulk && round.stream().allMatch(due -> due.tries() <= BULK_COMPARED_TRIES) ? due -> false : wouldLose;
    }
}
