package io.github.clickhouselock.load.run;

import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.OutOfReach;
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
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * All that a load's decisions ask of ClickHouse. A method that fails with a {@code StoreException} may have taken effect, or
 * may still do so. One that takes a workspace fails unless its head still has that name, and one that takes the lock fails
 * once that hold has ended.
 */
public interface LoadStore {
    /** It can miss a head that is being renamed. */
    Survey survey(Question question);

    /** The table with this identity, wherever it has been moved from this name. With no identity, whichever has the name. */
    Optional<TableRef> table(TableName name, String identity);

    /** As readers see it. */
    Contents visible(TableName table);

    /** Of these tables, at one moment. If {@code committed} is given, it fails unless the target has just so many committed loads. */
    Function<TableName, Contents> contents(Workspace workspace, Collection<TableName> tables, OptionalInt committed);

    ServerClock clock(Workspace workspace);

    /**
     * For each of the shards that a plan names, the way to open its store, wherever the cluster has it now. That throws {@link
     * OutOfReach} if no server of it answers.
     */
    default List<Supplier<LoadStore>> shards(List<String> ids) {
        throw new OutOfReach(
                "it went through a Distributed table, and its name is now another table's. Run: clickhouse-lock cleanup");
    }

    /** The bytes of the largest partition that this user may replace; zero if there is no limit. */
    long dropLimit();

    /** Puts the workspace's plan where every node finds it. */
    void store(TableLock lock, Workspace workspace);

    /** Gives the head a committed name that it never had, which fails every statement that is still on its way. */
    Workspace rename(Workspace workspace);

    /**
     * Waits for the workspace's statements that are running.
     *
     * @throws OutOfReach if one may be, on a replica that this node cannot ask
     */
    void awaitQuiet(Workspace workspace) throws InterruptedException;

    /** Runs the plan's moves in turn, provided that no table has been altered, and no crash has cut them short before. */
    void publish(TableLock lock, Workspace workspace, List<Definitions> expected) throws InterruptedException;

    /**
     * For each of the plan's moves, the parts that show what has arrived. On replicas, a second one has those too by then.
     *
     * @throws OutOfReach if this replica cannot get the staged parts
     */
    List<Look> arrivals(Workspace workspace) throws InterruptedException;

    /** Sends the step whose outcome is unknown once more, and none after it. Only replicas have such steps. */
    default void repeatStep(TableLock lock, Workspace workspace) {
        throw new UnsupportedOperationException();
    }

    /** Notes why the load cannot go on, until its plan is stored again. Only on replicas is anything {@link OutOfReach}. */
    default void postpone(Workspace workspace, String reason) {
        throw new UnsupportedOperationException();
    }

    void dropStaged(Workspace workspace, int source, Collection<Part> parts);

    /**
     * Marks these moves afresh. Where a table has gained a column or a view, it first stages the rows again.
     *
     * @param anew whether an append's rows must be staged again anyway, as parts with new identities
     * @throws Obstacle if they no longer fit their tables
     */
    Refit refit(Workspace workspace, List<Plan.Move> left, boolean onOperatorsWord, boolean anew)
            throws InterruptedException;

    void record(TableLock lock, TableName target, LedgerChange change);

    /** Drops the head of an upload, which either this or its commit does. False if there was none. */
    boolean dropUpload(Workspace workspace);

    /** Drops its other tables, and then its head, so that the next holder finds what is left. */
    void drop(Workspace workspace);

    /** The workspace may have gained tables. */
    record Refit(Workspace workspace, Plan.Remainder remainder, List<Definitions> expected) {}
}
