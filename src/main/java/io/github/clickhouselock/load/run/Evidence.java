package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * What a table's parts show of one partition's publish. A staged part is known by its identity alone, because equal content
 * is common: every view that counts rows makes it.
 *
 * @param staged the partition's parts that are still in the staging table
 * @param table the parts of the table that they go to, in every partition, and also those that have been replaced
 * @param restarted whether the server may have stopped since the mark. If not, the publish happened whole or not at all
 */
record Evidence(String partition, Plan.Mark before, List<Part> staged, List<Part> table, boolean restarted) {
    enum Finding {
        DONE,
        DUE,
        UNDECIDED
    }

    /** Whether a staged part of an append is in the table too. */
    Finding ofPart(Part part) {
        if (hasArrived(part)) {
            return Finding.DONE;
        }
        boolean mayBeHidden = newer().anyMatch(Part::active)
                && !everyBlockIs(other -> other.level() <= part.level()
                        && !(part.uuid().isEmpty() && other.hash().equals(part.hash())));
        return restarted && mayBeHidden ? Finding.UNDECIDED : Finding.DUE;
    }

    /** Whether an append's rows are in neither table, as after a power loss or a {@code TRUNCATE}. */
    boolean hasVanished() {
        return staged.isEmpty() && newer().allMatch(part -> part.rows() == 0);
    }

    /** A replacement is due only while it would erase nothing that was written after the mark. */
    Finding ofReplacement() {
        boolean hasOldRows = parts().anyMatch(part -> part.hasLiveRows() && part.firstBlock() <= before.highestBlock());
        if (hasHappened(hasOldRows)) {
            return Finding.DONE;
        }
        boolean isStaged = staged.stream().mapToLong(Part::rows).sum() == before.stagedRows();
        boolean wasEmptied = before.targetRows() > 0 && !hasOldRows && parts().noneMatch(this::isOurs);
        return isStaged && !wasEmptied && !hasChanged() ? Finding.DUE : Finding.UNDECIDED;
    }

    private boolean hasHappened(boolean hasOldRows) {
        if (before.stagedRows() == 0) {
            return !hasOldRows;
        }
        if (staged.stream().anyMatch(part -> part.uuid().isEmpty())) {
            // Whoever wrote them, these are exactly the parts that the replacement would leave.
            return hashes(parts().filter(Part::hasLiveRows)).equals(hashes(staged.stream()));
        }
        long arrived = staged.stream().filter(this::hasArrived).count();
        return arrived > 0 && !hasOldRows && (arrived == staged.size() || !restarted);
    }

    /** A copy that is inactive though nothing has replaced it was rolled back. */
    boolean hasArrived(Part part) {
        return parts().filter(twin -> twin.isCopyOf(part))
                .anyMatch(twin -> twin.active() || parts().anyMatch(other -> other.covers(twin)));
    }

    boolean hasChanged() {
        return parts().anyMatch(part -> part.isMutated() && part.version() > before.highestBlock())
                || newer().anyMatch(part -> part.rows() > 0 && part.isOneBlock() && !isOurs(part))
                || (newer().anyMatch(part -> part.hasLiveRows() && !part.isOneBlock()) && !everyBlockIs(this::isOurs));
    }

    /**
     * Whether each block since the mark is of another partition, or can still be seen as it arrived and passes this test. A
     * merge keeps its sources for some minutes only, and a block that is missing could have been anything.
     */
    private boolean everyBlockIs(Predicate<Part> harmless) {
        Set<Long> seen = new HashSet<>();
        for (Part part : table) {
            if (part.isMutated()) {
                seen.add(part.version());
            }
            if (!part.partition().equals(partition)) {
                seen.addAll(List.of(part.firstBlock(), part.lastBlock()));
            } else if (part.isOneBlock() && !part.isMutated() && (isOurs(part) || harmless.test(part))) {
                seen.add(part.firstBlock());
            }
        }
        long last = newer().mapToLong(Part::lastBlock).max().orElse(before.highestBlock());
        return LongStream.rangeClosed(before.highestBlock() + 1, last).allMatch(seen::contains);
    }

    boolean hasNewerRows() {
        return newer().anyMatch(Part::hasLiveRows);
    }

    private boolean isOurs(Part part) {
        return staged.stream().anyMatch(part::isCopyOf);
    }

    private Stream<Part> parts() {
        return table.stream().filter(part -> part.partition().equals(partition));
    }

    Stream<Part> newer() {
        return parts().filter(part -> part.lastBlock() > before.highestBlock());
    }

    private static List<String> hashes(Stream<Part> parts) {
        return parts.map(Part::hash).sorted().toList();
    }
}
