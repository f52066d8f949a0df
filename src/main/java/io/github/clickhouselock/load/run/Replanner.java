package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Obstacle;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Fits what is left of a committed load to its tables as they are now, and publishes it. */
record Replanner(LoadStore store, TableLock lock, Workspace workspace) {

    /**
     * Stores the new plan, with no doubt.
     *
     * @param hadArrived whether a part went in earlier, and so is gone if the table has been emptied
     * @param anew whether the table may remember parts that it does not have
     * @param word an operator's answer, if it is finished on that
     * @throws Obstacle if it cannot be finished
     */
    void finish(List<Plan.Move> left, boolean hadArrived, boolean anew, @Nullable Answer word)
            throws InterruptedException {
        boolean partlyIn = hadArrived || word == Answer.ALREADY_LOADED;
        Plan plan = workspace.plan();
        Plan.Origin origin = plan.origin();
        TableName name = workspace.load().target();
        if (origin != null) {
            TableRef target = store.table(name, origin.identity()).orElse(null);
            plan = plan.having(
                    target == null
                            ? forNewTable(origin, left)
                            : forSameTable(origin, () -> store.visible(target.name()), partlyIn, hadArrived));
            name = target == null ? name : target.name();
        }
        LoadStore.Refit refit = store.refit(workspace, left, word != null, anew);
        Plan.Remainder remainder = refit.remainder().having(refit.remainder().moves(), partlyIn);
        Publisher publisher = new Publisher(store, lock);
        // The head's new name also fails a late copy of a statement that filled a table, which a move is about to
        // empty.
        publisher.publish(
                publisher.commit(
                        refit.workspace().having(plan.having(remainder, null)).having(Progress.NONE)),
                name,
                refit.expected());
    }

    /** Finishing the load must not hide from the ledger that the table was made anew. */
    private Plan.Origin forNewTable(Plan.Origin origin, List<Plan.Move> left) {
        if (left.stream().noneMatch(workspace::isOfTarget)) {
            return origin;
        }
        TableName name =
                workspace.isShare() ? left.get(0).into() : workspace.load().target();
        TableRef table = store.table(name, "").orElseThrow(() -> new Obstacle("table " + name + " does not exist"));
        return new Plan.Origin(table.identity(), workspace.plan().version() - 1, origin.ignoreViews());
    }

    /** Nor that it was emptied. */
    Plan.Origin forSameTable(Plan.Origin origin, Supplier<Contents> table, boolean partlyIn, boolean hadArrived) {
        Binding binding = store.survey(new Question(workspace.load().target(), origin.identity(), List.of(), Set.of()))
                .ofTable();
        Contents contents = table.get();
        boolean mayBeItsOwnDoing = partlyIn
                && workspace.load().mode() != Mode.APPEND
                && !contents.partitions().isEmpty();
        return binding != null && binding.since() == origin.since() && binding.wasEmptied(contents) && !mayBeItsOwnDoing
                ? origin.having(workspace.plan().version() - (hadArrived ? 0 : 1))
                : origin;
    }
}
