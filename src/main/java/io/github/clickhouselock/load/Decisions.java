package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** The loader's decisions, as functions of what it found. */
final class Decisions {
    /** The server's uptime is in whole seconds, and is not read at the same instant as its clock. */
    private static final long SLACK_SECONDS = 2;

    /** A failure of the link, the lease, the user's access or the server's health, which says nothing of the load. */
    private static final Set<Integer> MAY_PASS = Set.of(
            0, 159, 164, 192, 193, 194, 202, 209, 210, 216, 236, 241, 242, 243, 252, 392, 394, 395, 439, 473, 497, 516,
            999);

    private Decisions() {}

    enum Next {
        LOAD,
        SKIP,
        /** The id is taken by other content. */
        REJECT
    }

    static Next next(LoadMode mode, Ledger.Entry last, String digest) {
        if (!last.loaded()) {
            return Next.LOAD;
        }
        if (last.digest().equals(digest)) {
            return Next.SKIP;
        }
        // A file that was still empty has not used up its name.
        return (mode != LoadMode.APPEND || last.rows() == 0) ? Next.LOAD : Next.REJECT;
    }

    /** Whether a committed load is in the ledger, or was overtaken by another attempt before any of it was published. */
    static boolean isOver(Plan plan, Ledger.Entry last) {
        return last.version() > plan.follows();
    }

    /** Whether a load in doubt keeps this one out, because settling it afterwards could undo this one, or double it. */
    static boolean blocks(Workspace doubtful, Load load, Set<String> partitions) {
        Load other = doubtful.load();
        if (other.id().equals(load.id())
                || other.mode() == LoadMode.REPLACE_TABLE
                || load.mode() == LoadMode.REPLACE_TABLE) {
            return true;
        }
        return (other.mode() != LoadMode.APPEND || load.mode() != LoadMode.APPEND)
                && !Collections.disjoint(doubtful.plan().partitionsOfTarget(), partitions);
    }

    /** Also true if the clock was set, or the server was too young at the plan for a restart to show. */
    static boolean mayHaveRestarted(Plan plan, long now, long uptime) {
        long elapsed = TimeUnit.MICROSECONDS.toSeconds(now - plan.plannedAt());
        return plan.uptime() <= 2 * SLACK_SECONDS || Math.abs(uptime - plan.uptime() - elapsed) > SLACK_SECONDS;
    }

    static boolean mayPass(StoreException failure) {
        return MAY_PASS.contains(failure.code());
    }

    /**
     * What a partition's parts show of a move that a crash of the server may have cut short.
     *
     * @param moved the staged parts that are in the target; null if the parts do not tell
     * @param strangers newer parts that must have none of the other staged rows for that to hold, since a part that was
     *     merged and then attached again passes for a fresh one
     * @param grewAlike whether the target has exactly the staged number of rows more, so that the rows themselves can tell
     */
    record Evidence(@Nullable List<Part> moved, List<Part> strangers, boolean grewAlike) {}

    static Evidence evidence(Plan.Mark before, List<Part> staged, List<Part> target) {
        List<Part> newer = target.stream()
                .filter(part -> part.lastBlock() > before.highestBlock())
                .toList();
        List<Part> unmatched = new ArrayList<>(newer);
        List<Part> moved = new ArrayList<>();
        for (Part part : staged) {
            unmatched.stream()
                    .filter(twin -> twin.firstBlock() > before.highestBlock()
                            && twin.hash().equals(part.hash()))
                    .findFirst()
                    .ifPresent(twin -> {
                        unmatched.remove(twin);
                        moved.add(part);
                    });
        }
        if (moved.size() == staged.size()) {
            return new Evidence(newer.isEmpty() ? null : moved, List.of(), false);
        }
        // Once one of two equal parts has been dropped, the other would pass for the one that was moved.
        boolean hasTwins = staged.stream().map(Part::hash).distinct().count() < staged.size();
        List<Part> strangers = unmatched.stream().filter(Part::active).toList();
        boolean partsTell = strangers.stream().allMatch(Part::asInserted) && (moved.isEmpty() || !hasTwins);
        long rows = target.stream().filter(Part::active).mapToLong(Part::rows).sum();
        return new Evidence(partsTell ? moved : null, strangers, rows == before.targetRows() + before.stagedRows());
    }
}
