package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Predicate;

/** The loader's decisions about committed loads, as functions of what it found. */
final class Decisions {
    /** The server's uptime is in whole seconds, and is not read at the same instant as its clock. */
    private static final long SLACK_SECONDS = 2;

    /** A failure of the link, the lease, the user's access or the server's health, which says nothing of the load. */
    private static final Set<Integer> TRANSIENT = Set.of(
            0, 159, 164, 192, 193, 194, 201, 202, 209, 210, 216, 236, 241, 242, 243, 252, 392, 394, 395, 439, 452, 473,
            497, 516, 999);

    private Decisions() {}

    /** Whether a committed load is in the ledger, or was overtaken by another attempt before any of it was published. */
    static boolean isOver(Plan plan, Function<String, Ledger.Entry> last) {
        return plan.members().stream()
                .anyMatch(member -> last.apply(member.id()).version() > member.follows());
    }

    /**
     * Whether a load in doubt keeps this one out, because settling it afterwards could undo this one, or double it.
     *
     * @param moves of this load, once they are known
     * @param keepsOrder whether, in a table, a later row wins over an earlier one
     */
    static boolean blocks(
            Workspace doubtful,
            LoadMode mode,
            List<String> ids,
            List<Plan.Move> moves,
            Predicate<TableName> keepsOrder) {
        LoadMode other = doubtful.load().mode();
        if (!Collections.disjoint(doubtful.ids(), ids)
                || other == LoadMode.REPLACE_TABLE
                || mode == LoadMode.REPLACE_TABLE) {
            return true;
        }
        return moves.stream()
                .anyMatch(move -> doubtful.plan().moves().stream()
                        .anyMatch(kept -> kept.into().equals(move.into())
                                && (!kept.appends() || !move.appends() || keepsOrder.test(move.into()))
                                && !Collections.disjoint(
                                        kept.partitions().keySet(),
                                        move.partitions().keySet())));
    }

    /** Whether the tables show a move that was answered. If not, the parts themselves must tell. */
    static boolean isPublished(Plan.Move move, Contents staged, Contents table) {
        return move.partitions().entrySet().stream().allMatch(each -> {
            Contents.Partition now = table.partitions().get(each.getKey());
            Plan.Mark before = each.getValue();
            boolean hasGrown = now != null && now.lastBlock() > before.highestBlock();
            if (move.appends()) {
                return hasGrown && staged.rowsOf(each.getKey()) == 0;
            }
            return (hasGrown || before.stagedRows() == 0) && (now == null || now.firstBlock() > before.highestBlock());
        });
    }

    /** Also true if the clock was set, or the server was too young at the mark for a restart to show. */
    static boolean mayHaveRestarted(Plan.Remainder marked, long now, long uptime) {
        long elapsed = TimeUnit.MICROSECONDS.toSeconds(now - marked.markedAt());
        return marked.uptime() <= 2 * SLACK_SECONDS || Math.abs(uptime - marked.uptime() - elapsed) > SLACK_SECONDS;
    }

    static boolean isTransient(StoreException failure) {
        return TRANSIENT.contains(failure.code());
    }
}
