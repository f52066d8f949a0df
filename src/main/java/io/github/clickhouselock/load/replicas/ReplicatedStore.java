package io.github.clickhouselock.load.replicas;

import io.github.clickhouselock.load.catalog.Alters;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LedgerWrites;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Look;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.history.RejectsTable;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.security.SecureRandom;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Loads into replicated tables, through one replica. The head is a row in Keeper, the staging tables are replicated too, and
 * partitions are attached one at a time, so that any other replica can take over.
 */
public class ReplicatedStore extends CatalogStore {
    private static final SecureRandom RANDOM = new SecureRandom();

    private final Commits commits;
    private final LedgerChain chain;
    private final ReplicaStaging staging;
    private final Steps steps;
    private final Arrivals arrivals;
    private final Replicas replicas;
    private final Server home;
    private final Set<Copy> ledgerCopies = ConcurrentHashMap.newKeySet();

    private record Copy(Server server, TableName target) {}

    ReplicatedStore(LoadCatalog catalog, Server home, Replicas replicas, boolean mayCreate) {
        super(catalog, mayCreate);
        this.replicas = replicas;
        this.home = home;
        commits = new Commits(catalog);
        chain = new LedgerChain(catalog);
        staging = new ReplicaStaging(catalog, home, replicas);
        steps = new Steps(catalog, commits, replicas, home);
        arrivals = new Arrivals(catalog, replicas, staging);
    }

    /** Through the same replica. */
    protected ReplicatedStore(ReplicatedStore other) {
        this(other.catalog, other.home, other.replicas, other.mayCreate);
    }

    ReplicaStaging staging() {
        return staging;
    }

    @Override
    public void openRejects() {
        ClusterTables.openReplicated(
                catalog.server(), catalog.rejects(), RejectsTable.SCHEMA, catalog.kind(), mayCreate);
    }

    /** A replica that no node has loaded through may lack that table. */
    void openRejectsFor(List<TableName> tables) {
        if (tables.contains(catalog.rejects())) {
            openRejects();
        }
    }

    // The heads come first. One is deleted only after its ledger rows count, so a load cannot be missed in both.
    @Override
    public Survey survey(Question question) {
        commits.catchUp();
        List<Workspace> heads = commits.heads(question.target());
        // A share has no ledger.
        if (catalog.shard().isEmpty()) {
            chain.awaitWhole(question.target());
        }
        Survey found = catalog.survey(question);
        if (!question.identity().isEmpty() && found.ofTable() == null) {
            // The table may have been loaded under another name.
            chain.awaitWhole();
            found = catalog.survey(question);
        }
        return found.having(Commits.joined(heads, found.workspaces()));
    }

    /** Returns once this replica has all that the ledger says of the target, or of every target. */
    public void awaitLedger(@Nullable TableName target) {
        commits.catchUp();
        if (target == null) {
            chain.awaitWhole();
        } else {
            chain.awaitWhole(target);
        }
    }

    @Override
    public Contents visible(TableName table) {
        return Backlog.settled(catalog, table).addTo(parts.visible(table));
    }

    @Override
    public Function<TableName, Contents> contents(
            Workspace workspace, Collection<TableName> tables, OptionalInt committed) {
        Map<TableName, Backlog> backlogs = catalog
                .server()
                .query(
                        "SELECT database, table FROM system.replicas WHERE " + LoadCatalog.among("table", tables)
                                + " AND NOT startsWith(table, "
                                + Sql.literal(workspace.stem().table()) + ")",
                        row -> new TableName(row.getString(1), row.getString(2)))
                .stream()
                .collect(Collectors.toMap(table -> table, table -> Backlog.settled(catalog, table)));
        Function<TableName, Contents> present = parts.contents(
                tables,
                catalog.stillHas(workspace)
                        + andCommitted(commits.committedCount(workspace.load().target()), committed));
        return table -> Optional.ofNullable(backlogs.get(table))
                .map(backlog -> backlog.addTo(present.apply(table)))
                .orElseGet(() -> present.apply(table));
    }

    @Override
    public void store(TableLock lock, Workspace workspace) {
        Alters.guarded(catalog.server(), lock, "1", commits.storing(workspace));
    }

    @Override
    public Workspace rename(Workspace workspace) {
        Workspace renamed = workspace.committedAnew(RANDOM.nextInt());
        commits.rename(workspace, renamed);
        return renamed;
    }

    @Override
    public void awaitQuiet(Workspace workspace) throws InterruptedException {
        steps.awaitQuiet(workspace);
    }

    @Override
    public void publish(TableLock lock, Workspace workspace, List<Definitions> expected) {
        steps.publish(lock, workspace, expected);
    }

    @Override
    public void repeatStep(TableLock lock, Workspace workspace) {
        steps.repeatStep(lock, workspace);
    }

    @Override
    public List<Look> arrivals(Workspace workspace) throws InterruptedException {
        openRejectsFor(workspace.plan().moves().stream().map(Plan.Move::into).toList());
        return arrivals.of(workspace, commits.progress(workspace));
    }

    @Override
    public void postpone(Workspace workspace, String reason) {
        commits.postpone(workspace, reason);
    }

    @Override
    public void record(TableLock lock, TableName target, LedgerChange change) {
        shareLedger(target);
        chain.write(lock, target, new LedgerWrites(catalog, target).of(change));
    }

    /** A write waits for a second copy only where the ledger has a second replica, which needs the earlier writes too. */
    protected void shareLedger(TableName target) {
        if (replicas.servers().stream()
                        .filter(server -> !ledgerCopies.contains(new Copy(server, target)))
                        .count()
                <= 1) {
            return;
        }
        for (Replicas.Peer peer : staging.peersOf(target)) {
            Replicas.quietly(() -> {
                ReplicatedStore there = replicas.on(peer.server());
                if (ledgerCopies.add(new Copy(peer.server(), target))) {
                    there.awaitLedger(target);
                }
            });
        }
    }

    /** Takes over what this server's own ledger has of a table that has become a replicated one. It can be repeated. */
    public void adopt(TableLock lock, TableRef table, LoadCatalog own) {
        Survey old = own.survey(Question.about(table.name(), List.of()));
        for (Workspace unfinished : old.where(Workspace::isCommitted)) {
            throw StoreException.refused(
                    "The " + unfinished.load().describe()
                            + " was unfinished when its table became a replicated one. Run clickhouse-lock cleanup, and settle it");
        }
        shareLedger(table.name());
        chain.write(lock, table.name(), new LedgerWrites(catalog, table.name()).takenFrom(own.ledger()));
        Binding before = old.ofName();
        if (before != null) {
            // Nothing says which shards have the earlier loads, so they are in question.
            Contents contents =
                    isSharded() ? Contents.NONE : visible(table.name()).requireCaughtUp(table.name());
            long now = Math.max(old.now(), before.version() + 1);
            long since = contents.partitions().isEmpty() ? now : before.since();
            record(
                    lock,
                    table.name(),
                    new LedgerChange.Bound(
                            new Binding(before.name(), table.identity(), now, since, contents.witnesses())));
        }
    }

    @Override
    public boolean dropUpload(Workspace workspace) {
        commits.delete(workspace, Workspace.STAGED);
        return commits.heads(workspace.load().target()).stream()
                .noneMatch(head -> head.stem().equals(workspace.stem()));
    }

    // Here the head goes first, since no replica could go on without the tables.
    @Override
    public void drop(Workspace workspace) {
        if (workspace.head() != null) {
            commits.delete(workspace, workspace.head());
        }
        if (workspace.isSharded()) {
            commits.deleteOrphanedShares(workspace.load().target());
        }
        staging.dropHeadless(workspace.load().target());
    }

    @Override
    protected void begin(Workspace fresh) {
        commits.create(fresh);
    }

    @Override
    protected void createCopy(TableName copy, Described table, String settings, String comment) {
        staging.create(copy, table, settings, comment);
    }

    @Override
    protected Map<String, String> prepareToFill(TableName target, List<TableName> copies) throws InterruptedException {
        return staging.prepareToFill(target, copies);
    }

    @Override
    protected void gather(TableName target, TableName from, Set<String> partitions, TableName into) {
        staging.gather(target, from, partitions, into);
    }

    @Override
    protected void startCopying(Workspace workspace, Feed feed) {
        staging.startCopying(workspace, feed);
    }

    @Override
    protected void secure(Workspace workspace, List<Feed> feeds) throws InterruptedException {
        staging.secure(workspace, feeds);
    }
}
