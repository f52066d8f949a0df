package io.github.clickhouselock.load.replicas;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.Alters;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LedgerWrites;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.Polling;
import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Progress;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Findings;
import io.github.clickhouselock.load.run.Look;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.history.RejectsTable;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Loads into replicated tables, through one replica. The head is a row in Keeper, the staging tables are replicated too, and
 * partitions are attached one at a time, so that any other replica can take over.
 */
public final class ReplicatedStore extends CatalogStore {
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final int STEPS_OF_A_STATEMENT = 50;
    /** A replica that is merely busy is through with its backlog by then. */
    private static final Duration USUAL_LAG = Duration.ofSeconds(2);

    private static final Duration LONGEST_STALL = Duration.ofSeconds(5);

    private final Replicas replicas;
    private final Commits commits;
    private final LedgerChain chain;
    private final ReplicaStaging staging;

    ReplicatedStore(LoadCatalog catalog, Server home, Replicas replicas, boolean mayCreate) {
        super(catalog, mayCreate);
        this.replicas = replicas;
        commits = new Commits(catalog);
        chain = new LedgerChain(catalog);
        staging = new ReplicaStaging(catalog, home, replicas);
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
        chain.awaitWhole(question.target());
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
        return backlog(table).addTo(parts.visible(table));
    }

    private Backlog backlog(TableName table) {
        AtomicReference<Backlog> latest = new AtomicReference<>();
        try {
            Polling.within(USUAL_LAG, () -> {
                latest.set(Backlog.of(catalog, table));
                return !requireNonNull(latest.get()).hasRanges();
            });
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
        Backlog backlog = requireNonNull(latest.get());
        if (backlog.hasDrops()) {
            // The table may have been emptied. Unlike an attach, that needs no other replica, so it ends by itself.
            throw Contents.behind(table);
        }
        return backlog;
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
                .collect(Collectors.toMap(table -> table, this::backlog));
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
        guarded(lock, "1", commits.storing(workspace));
    }

    @Override
    public Workspace rename(Workspace workspace) {
        Workspace renamed = workspace.committedAnew(RANDOM.nextInt());
        commits.rename(workspace, renamed);
        return renamed;
    }

    @Override
    public void awaitQuiet(Workspace workspace) throws InterruptedException {
        if (!Polling.within(workspace.isInDoubt() ? Duration.ZERO : LONGEST_STALL, () -> isQuiet(workspace))) {
            throw new OutOfReach(
                    "replica " + Text.quote(commits.progress(workspace).replica())
                            + " may still be publishing it. Start that replica if it is down, and run cleanup with it in the URL");
        }
    }

    /**
     * A step that was begun has ended once its replica shows no such statement, or has lost its session in Keeper. A frozen one
     * might still get a new session first, so an attach also needs the table's window of deduplication behind it.
     */
    private boolean isQuiet(Workspace workspace) {
        Progress progress = commits.progress(workspace);
        if (!progress.isInAStep()) {
            return true;
        }
        Plan.Move move = workspace.plan().steps().get(progress.done()).move();
        TableRef table = table(move.into(), move.identity()).orElse(null);
        if (table == null) {
            return true;
        }
        List<String> active = Replicas.active(catalog, table.name());
        int place = active.indexOf(progress.replica());
        if (place < 0) {
            return !move.appends()
                    || Window.of(catalog, table.name()).isOpen()
                    || !Replicas.has(catalog, table.name(), progress.replica());
        }
        if (place == 0) {
            return !catalog.isBusyWith(workspace);
        }
        AtomicBoolean isIdle = new AtomicBoolean();
        replicas.peers(staging.home(), table, active).stream()
                .filter(peer -> peer.name().equals(progress.replica()))
                .forEach(peer -> Replicas.quietly(
                        () -> isIdle.set(!replicas.on(peer.server()).catalog.isBusyWith(workspace))));
        return isIdle.get();
    }

    @Override
    public void postpone(Workspace workspace, String reason) {
        commits.postpone(workspace, reason);
    }

    @Override
    public void publish(TableLock lock, Workspace workspace, List<Definitions> expected) {
        int done = 0;
        for (Plan.Move move : workspace.plan().moves()) {
            List<Plan.Step> steps = move.steps();
            for (int from = 0; from < steps.size(); from += STEPS_OF_A_STATEMENT) {
                List<Plan.Step> some = steps.subList(from, Math.min(steps.size(), from + STEPS_OF_A_STATEMENT));
                send(lock, workspace, new Progress(done, "", "", ""), move.into(), some, expected);
                done += some.size();
            }
        }
    }

    @Override
    public void repeatStep(TableLock lock, Workspace workspace) {
        Progress progress = commits.progress(workspace);
        if (progress.isInAStep()) {
            Plan.Step step = workspace.plan().steps().get(progress.done());
            send(
                    lock,
                    workspace,
                    progress,
                    followed(step.move()).orElse(step.move()).into(),
                    List.of(step),
                    List.of());
        }
    }

    private void send(
            TableLock lock,
            Workspace workspace,
            Progress from,
            TableName into,
            List<Plan.Step> steps,
            List<Definitions> expected) {
        List<String> alters = steps.stream()
                .map(step -> "ALTER TABLE " + into.sql() + " "
                        + Alters.copy(workspace.source(step.move().source()), step))
                .toList();
        guarded(
                lock,
                catalog.isThisServer() + " AND " + Alters.areUnchanged(expected),
                commits.publishing(
                        workspace, from, alters, Replicas.active(catalog, into).get(0)));
    }

    @Override
    public List<Look> arrivals(Workspace workspace) throws InterruptedException {
        ReplicaParts reader = new ReplicaParts(catalog, workspace, commits.progress(workspace));
        openRejectsFor(workspace.plan().moves().stream().map(Plan.Move::into).toList());
        List<Look> looks = new ArrayList<>();
        for (Plan.Move planned : workspace.plan().moves()) {
            Optional<Look> usual = reader.ifAllShow(planned);
            Look look = usual.isPresent() ? usual.get() : closerLook(reader, planned);
            if (look.table() != null
                    && reader.progress().hasBegun()
                    && Findings.of(List.of(look)).partlyIn()) {
                awaitSecondCopy(workspace, look);
            }
            looks.add(look);
        }
        return looks;
    }

    private Look closerLook(ReplicaParts reader, Plan.Move planned) throws InterruptedException {
        Optional<Plan.Move> move = followed(planned);
        if (move.isEmpty()) {
            return reader.withoutTable(planned);
        }
        if (planned.partitions().values().stream().anyMatch(mark -> mark.stagedRows() > 0)) {
            staging.fetch(reader.workspace(), move.get(), FOR_PUBLISHING);
        }
        return caughtUp(reader, move.get());
    }

    /** Waits for as long as the replica's backlog keeps it from telling, and it works on that. */
    private Look caughtUp(ReplicaParts reader, Plan.Move move) throws InterruptedException {
        AtomicReference<Look> latest = new AtomicReference<>();
        AtomicBoolean isWorking = new AtomicBoolean();
        BooleanSupplier canTell = () -> {
            Backlog backlog = Backlog.of(catalog, move.into());
            Look look = reader.look(move, backlog);
            latest.set(look);
            isWorking.set(backlog.isWorking());
            return Findings.of(List.of(look)).next() != Findings.Next.WAIT;
        };
        Duration patience = reader.workspace().isInDoubt() ? Duration.ZERO : LONGEST_STALL;
        while (!Polling.within(patience, canTell) && isWorking.get()) {
            patience = LONGEST_STALL;
        }
        return requireNonNull(latest.get());
    }

    private void awaitSecondCopy(Workspace workspace, Look look) throws InterruptedException {
        Plan.Move move = look.move();
        TableRef table = new TableRef(move.into(), move.identity(), true);
        boolean isConfirmed = replicas.awaitOne(
                () -> staging.peers(table),
                "what the " + workspace.load().describe() + " has put into " + move.into(),
                peer -> ReplicaParts.copyOn(peer.catalog, look));
        if (!isConfirmed && staging.hasOnlyUnlistedPeers(move.into())) {
            staging.awaitUnlisted(move.into(), workspace.source(move.source()));
        }
    }

    @Override
    public void record(TableLock lock, TableName target, LedgerChange change) {
        chain.write(lock, target, new LedgerWrites(catalog, target).of(change));
    }

    /** Takes over what this server's own ledger has of a table that has become a replicated one. It can be repeated. */
    public void adopt(TableLock lock, TableRef table, LoadCatalog own) {
        Survey old = own.survey(Question.about(table.name(), List.of()));
        for (Workspace unfinished : old.where(Workspace::isCommitted)) {
            throw StoreException.refused(
                    "The " + unfinished.load().describe()
                            + " was unfinished when its table became a replicated one. Run clickhouse-lock cleanup, and settle it");
        }
        chain.write(lock, table.name(), new LedgerWrites(catalog, table.name()).takenFrom(own.ledger()));
        Binding before = old.ofName();
        if (before != null) {
            Contents contents = visible(table.name()).requireCaughtUp(table.name());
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
    protected void secure(Workspace workspace, List<Feed> feeds) throws InterruptedException {
        staging.secure(workspace, feeds, FOR_PUBLISHING);
    }
}
