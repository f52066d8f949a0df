package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;

/** The loader's decisions about committed loads, as functions of what it found. */
final class Decisions {

    private Decisions() {}

    /**
     * Whether a committed load is in the ledger, or was overtaken by another attempt. A later holder commits an id only if it
     * sees no commit of it, so the earlier one came late, and nothing of it has been published.
     */
    static boolean isOver(Workspace load, Survey survey) {
        Plan plan = load.plan();
        return plan.members().stream()
                        .anyMatch(member -> survey.last(member.id()).version() > member.follows())
                || survey.where(Workspace::isCommitted).stream()
                        .anyMatch(other ->
                                other.plan().token() > plan.token() && !Collections.disjoint(other.ids(), plan.ids()));
    }

    /**
     * Whether a load in doubt keeps this one out, because settling it afterwards could undo this one, or double it.
     *
     * @param moves of this load, once they are known
     * @param keepsOrder whether, in a table, a later row wins over an earlier one
     */
    static boolean blocks(
            Workspace doubtful, Mode mode, List<String> ids, List<Plan.Move> moves, Predicate<TableName> keepsOrder) {
        Mode other = doubtful.load().mode();
        if (!Collections.disjoint(doubtful.ids(), ids) || other == Mode.REPLACE_TABLE || mode == Mode.REPLACE_TABLE) {
            return true;
        }
        if (doubtful.isSharded()) {
            // Its partitions are in the plans of its shards, some of which may be out of reach.
            return other != Mode.APPEND
                    || mode != Mode.APPEND
                    || keepsOrder.test(doubtful.load().target());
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

    static boolean isTransient(StoreException failure) {
        return ErrorCodes.TRANSIENT.contains(failure.code());
    }
}
