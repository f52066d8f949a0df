package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TableParts;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Part;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;

/** What a {@link LoadStore} does alike for tables on one server and for replicated ones, and what staging asks of each. */
public abstract class CatalogStore implements LoadStore {
    protected static final Duration LONGEST_WAIT = Duration.ofSeconds(30);

    public static final String FOR_PUBLISHING = Staging.FOR_PUBLISHING;

    protected final LoadCatalog catalog;
    protected final TableParts parts;
    protected final boolean mayCreate;

    protected CatalogStore(LoadCatalog catalog, boolean mayCreate) {
        this.mayCreate = mayCreate;
        this.catalog = catalog;
        parts = new TableParts(catalog);
    }

    public LoadCatalog catalog() {
        return catalog;
    }

    @Override
    public Optional<TableRef> table(TableName name, String identity) {
        return Described.byIdentity(catalog, name, identity).map(Described::table);
    }

    @Override
    public ServerClock clock(Workspace workspace) {
        return catalog.clock(workspace);
    }

    /** One shard of a {@code Distributed} table. */
    public record Shard(String id, CatalogStore store) {}

    public boolean isSharded() {
        return false;
    }

    /** In the order of their numbers. */
    public List<Shard> shardsOf(TableName target) {
        return List.of();
    }

    /** The one that keeps the target's bad rows, which is on this server. */
    public CatalogStore forRejects(TableName target) {
        return this;
    }

    @Override
    public long dropLimit() {
        return catalog.dropLimit();
    }

    @Override
    public void dropStaged(Workspace workspace, int source, Collection<Part> staged) {
        parts.drop(workspace.source(source), staged);
    }

    @Override
    public Refit refit(Workspace workspace, List<Plan.Move> left, boolean onOperatorsWord, boolean anew)
            throws InterruptedException {
        return new Restager(this, workspace, onOperatorsWord, anew).refit(left);
    }

    /** Makes the table of rejects if it is missing, and checks it. */
    public abstract void openRejects();

    /** More of a condition, which fails unless this SQL value is the expected count of committed loads. */
    protected static String andCommitted(String count, OptionalInt expected) {
        return expected.isEmpty()
                ? ""
                : " AND (SELECT throwIf(" + count + " != " + expected.getAsInt()
                        + ", 'Another load was committed late') = 0)";
    }

    /** Before any of its tables is made. */
    protected abstract void begin(Workspace fresh);

    /** Makes a table whose parts can pass to the other, which keeps its rows. */
    protected abstract void createCopy(TableName copy, Described table, String settings, String comment);

    /** Returns the settings of the inserts that fill these copies of a load's tables. */
    protected abstract Map<String, String> prepareToFill(TableName target, List<TableName> copies)
            throws InterruptedException;

    /** Puts these partitions of one copy into another. */
    protected abstract void gather(TableName target, TableName from, Set<String> partitions, TableName into);

    /** Lets {@link #secure} be done sooner, if this comes before a long upload. Nothing rests on it. */
    protected void startCopying(Workspace workspace, Feed feed) {}

    /** Returns once the staged rows are kept as safely as a commit needs. */
    protected abstract void secure(Workspace workspace, List<Feed> feeds) throws InterruptedException;
}
