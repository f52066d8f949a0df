package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Progress;
import java.util.List;

/**
 * What Keeper and one replica's parts show of one step. An attach copies a partition's parts all together, and leaves them
 * staged, so it must not be repeated unless it is known not to have happened.
 */
record ReplicaEvidence(Evidence parts, Progress.Standing standing, Look.Trail trail) {
    enum Finding {
        DONE,
        DUE,
        /** It is due, and the table may remember a part that it has lost, and so skip it. */
        DUE_UNDER_NEW_IDENTITY,
        /** Sending it once more is safe, and settles it. */
        REPEAT,
        /** Only a replica that has caught up can tell. */
        WAIT,
        UNDECIDED
    }

    List<Part> arrived() {
        return parts.staged().stream().filter(parts::hasArrived).toList();
    }

    Finding ofAppend() {
        List<Part> missing =
                parts.staged().stream().filter(part -> !parts.hasArrived(part)).toList();
        if (missing.isEmpty()) {
            boolean isIn = !parts.staged().isEmpty() || (standing == Progress.Standing.SENT && !trail.hasLostParts());
            return isIn ? Finding.DONE : Finding.UNDECIDED;
        }
        Progress.Standing known = missing.size() < parts.staged().size() ? Progress.Standing.SENT : standing;
        Finding due =
                trail.hasLostParts() ? Finding.DUE_UNDER_NEW_IDENTITY : isWhole() ? Finding.DUE : Finding.UNDECIDED;
        if (known == Progress.Standing.UNSENT) {
            return due;
        }
        if (trail.isBehind()) {
            return Finding.WAIT;
        }
        if (!mayHide(missing)) {
            // With no part lost, one that was attached and is gone has been dropped on purpose.
            return known == Progress.Standing.UNKNOWN || trail.hasLostParts() ? due : Finding.UNDECIDED;
        }
        if (trail.hasLostParts()) {
            return Finding.UNDECIDED;
        }
        return known == Progress.Standing.SENT
                ? Finding.DONE
                : trail.remembersAttached() ? Finding.REPEAT : Finding.UNDECIDED;
    }

    private boolean isWhole() {
        return parts.staged().stream().mapToLong(Part::rows).sum()
                == parts.before().stagedRows();
    }

    /** Whether a merge or a mutation since the mark could have taken one of these in. Block numbers have gaps here, and tell nothing. */
    private boolean mayHide(List<Part> missing) {
        int level = missing.stream().mapToInt(Part::level).min().orElseThrow();
        return parts.newer()
                .filter(Part::active)
                .anyMatch(part -> !part.isOneBlock() || part.isMutated() || part.level() > level);
    }

    Finding ofReplacement() {
        if (standing == Progress.Standing.SENT && !trail.hasLostParts() && !trail.isBehind()) {
            return Finding.DONE;
        }
        Evidence.Finding shown = parts.ofReplacement();
        boolean isAllIn = arrived().size() == parts.staged().size();
        if (shown == Evidence.Finding.DONE && isAllIn && (standing == Progress.Standing.SENT || !trail.isBehind())) {
            return Finding.DONE;
        }
        if (trail.isBehind()) {
            return Finding.WAIT;
        }
        if (shown == Evidence.Finding.DONE && !trail.hasLostParts()) {
            return Finding.DONE;
        }
        // A replacement whose parts were lost has taken the old rows all the same.
        boolean wasLost =
                standing != Progress.Standing.UNSENT && trail.hasLostParts() && isWhole() && !parts.hasChanged();
        return shown == Evidence.Finding.DUE || wasLost ? Finding.DUE : Finding.UNDECIDED;
    }
}
