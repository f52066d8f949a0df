package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Shows recovery one shard's share as if it were a load of its own. A share has no ledger. It ends by getting a plan with nothing
 * left, and stays until the whole has ended, so a share that is missing never passes for one that is done.
 */
record ShareStore(LoadStore shard, Workspace whole) implements LoadStore {
    /** Empty if the shard does not show it. */
    Optional<Workspace> share() {
        return shares(shard.survey(Question.about(whole.load().target(), List.of())))
                .findFirst();
    }

    private Stream<Workspace> shares(Survey survey) {
        return survey.workspaces().stream()
                .filter(each -> each.isCommitted() && each.whole().stem().equals(whole.stem()));
    }

    static boolean isDone(Workspace share) {
        return share.plan().moves().isEmpty() && !share.needsOperator();
    }

    @Override
    public Survey survey(Question question) {
        Survey found = shard.survey(Question.about(question.target(), List.of()));
        return new Survey(
                question,
                shares(found).filter(share -> !isDone(share)).toList(),
                Map.of(),
                null,
                null,
                0,
                found.clock());
    }

    @Override
    public void record(TableLock lock, TableName target, LedgerChange change) {
        Workspace published = ((LedgerChange.Loaded) change).workspace();
        Plan plan = published.plan();
        // Storing a plan counts its steps anew, so under the same name a copy of the publish could run again.
        shard.store(
                lock,
                shard.rename(published).having(plan.having(plan.remainder().having(List.of(), true), null)));
    }

    @Override
    public void drop(Workspace workspace) {
        // Its tables go with those of the whole.
    }

    @Override
    public boolean dropUpload(Workspace workspace) {
        throw new UnsupportedOperationException();
    }

    @Override
    public Optional<TableRef> table(TableName name, String identity) {
        return shard.table(name, identity);
    }

    @Override
    public Contents visible(TableName table) {
        return shard.visible(table);
    }

    @Override
    public Function<TableName, Contents> contents(
            Workspace workspace, Collection<TableName> tables, OptionalInt committed) {
        return shard.contents(workspace, tables, committed);
    }

    @Override
    public ServerClock clock(Workspace workspace) {
        return shard.clock(workspace);
    }

    @Override
    public long dropLimit() {
        return shard.dropLimit();
    }

    @Override
    public void store(TableLock lock, Workspace workspace) {
        shard.store(lock, workspace);
    }

    @Override
    public Workspace rename(Workspace workspace) {
        return shard.rename(workspace);
    }

    @Override
    public void awaitQuiet(Workspace workspace) throws InterruptedException {
        shard.awaitQuiet(workspace);
    }

    @Override
    public void publish(TableLock lock, Workspace workspace, List<Definitions> expected) throws InterruptedException {
        shard.publish(lock, workspace, expected);
    }

    @Override
    public List<Look> arrivals(Workspace workspace) throws InterruptedException {
        return shard.arrivals(workspace);
    }

    @Override
    public void repeatStep(TableLock lock, Workspace workspace) {
        shard.repeatStep(lock, workspace);
    }

    @Override
    public void postpone(Workspace workspace, String reason) {
        shard.postpone(workspace, reason);
    }

    @Override
    public void dropStaged(Workspace workspace, int source, Collection<Part> parts) {
        shard.dropStaged(workspace, source, parts);
    }

    @Override
    public Refit refit(Workspace workspace, List<Plan.Move> left, boolean onOperatorsWord, boolean anew)
            throws InterruptedException {
        return shard.refit(workspace, left, onOperatorsWord, anew);
    }
}
