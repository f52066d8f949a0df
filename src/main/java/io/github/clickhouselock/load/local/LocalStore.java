package io.github.clickhouselock.load.local;

import io.github.clickhouselock.load.catalog.Alters;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LedgerWrites;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.Polling;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.Question;
import io.github.clickhouselock.load.model.Survey;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Look;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.history.RejectsTable;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.security.SecureRandom;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Loads into a table on one server. The head's comment has the plan, its name is the commit, and partitions are moved. */
public final class LocalStore extends CatalogStore {
    private static final SecureRandom RANDOM = new SecureRandom();

    public LocalStore(LoadCatalog catalog, boolean mayCreate) {
        super(catalog, mayCreate);
    }

    @Override
    public void openRejects() {
        LoadCatalog.open(catalog.server(), catalog.rejects(), RejectsTable.SCHEMA, mayCreate);
    }

    @Override
    public Survey survey(Question question) {
        return catalog.survey(question);
    }

    @Override
    public Contents visible(TableName table) {
        return parts.visible(table);
    }

    @Override
    public Function<TableName, Contents> contents(
            Workspace workspace, Collection<TableName> tables, OptionalInt committed) {
        return parts.contents(
                tables,
                catalog.stillHas(workspace)
                        + andCommitted(catalog.committedCount(workspace.load().target()), committed));
    }

    // In the form and with the settings of a publish, so that a profile which forbids those fails before the commit.
    @Override
    public void store(TableLock lock, Workspace workspace) {
        Alters.guarded(
                catalog.server(),
                lock,
                "1",
                "ALTER TABLE " + workspace.headTable().sql() + " MODIFY COMMENT "
                        + Sql.literal(workspace.manifest().text()));
    }

    @Override
    public Workspace rename(Workspace workspace) {
        Workspace renamed = workspace.committedAnew(RANDOM.nextInt());
        catalog.server()
                .execute("RENAME TABLE " + workspace.headTable().sql() + " TO "
                        + renamed.headTable().sql());
        return renamed;
    }

    @Override
    public void awaitQuiet(Workspace workspace) throws InterruptedException {
        Polling.until(
                LONGEST_WAIT,
                "A statement of the " + workspace.load().describe() + " is still running; see system.processes",
                () -> !catalog.isBusyWith(workspace));
    }

    @Override
    public void publish(TableLock lock, Workspace workspace, List<Definitions> expected) throws InterruptedException {
        for (Plan.Move move : workspace.plan().moves()) {
            TableName source = workspace.source(move.source());
            Alters.guarded(
                    catalog.server(),
                    lock,
                    catalog.stillHas(workspace) + " AND " + hasNotRestarted(workspace) + " AND "
                            + Alters.areUnchanged(expected),
                    move.appends() ? move(source, move.partitions().keySet(), move.into()) : replacement(source, move));
        }
        makeReplacementLast(workspace, workspace.plan().moves());
    }

    /**
     * A crash can leave parts in both tables, which a copy of the statement would move again. The uptime is in whole seconds,
     * so the start seems up to one later than it was.
     */
    private static String hasNotRestarted(Workspace workspace) {
        return "(SELECT throwIf(" + Sql.NOW + " - (uptime() + 1) * 1000000 > "
                + workspace.plan().remainder().markedAt().now() + ", 'The server was restarted') = 0)";
    }

    private String replacement(TableName source, Plan.Move move) {
        return Stream.concat(
                        move.steps().stream().map(step -> Alters.copy(source, step)),
                        replacedPartsReturn() ? Stream.of(LocalParts.REMOVE_REPLACED) : Stream.empty())
                .collect(Collectors.joining(", ", "ALTER TABLE " + move.into().sql() + " ", ""));
    }

    /** Whether a restart brings back the replaced parts that are still on the disk. */
    private boolean replacedPartsReturn() {
        return !catalog.server().abilities().isAtLeast(26, 6);
    }

    /** A query that began before the replacement keeps the old parts on the disk until it ends. */
    private void makeReplacementLast(Workspace workspace, List<Plan.Move> moves) throws InterruptedException {
        for (Plan.Move move : moves) {
            if (!move.appends() && replacedPartsReturn()) {
                Polling.until(
                        LONGEST_WAIT,
                        "A query still reads the parts that the "
                                + workspace.load().describe()
                                + " has replaced, and a restart would bring them back; see system.processes",
                        () -> new LocalParts(catalog, workspace).removeReplaced(move));
            }
        }
    }

    @Override
    public List<Look> arrivals(Workspace workspace) throws InterruptedException {
        List<Plan.Move> moves = new ArrayList<>();
        List<Plan.Move> existing = new ArrayList<>();
        for (Plan.Move move : workspace.plan().moves()) {
            Optional<Plan.Move> followed = Described.follow(catalog, move);
            followed.ifPresent(existing::add);
            moves.add(followed.orElse(move));
        }
        List<Look> looks = new LocalParts(catalog, workspace).looks(moves, existing);
        makeReplacementLast(workspace, existing);
        return looks;
    }

    @Override
    protected void begin(Workspace fresh) {
        // Its head is its first table.
    }

    @Override
    protected void createCopy(TableName copy, Described table, String settings, String comment) {
        String create = "CREATE TABLE " + copy.sql() + " AS " + table.name().sql();
        if (catalog.server().abilities().isAtLeast(26, 7)) {
            catalog.server().execute(create + " SETTINGS " + settings + comment);
        } else {
            // With settings in its CREATE, an older server's copy would lose the table's engine and its own settings.
            catalog.server().execute(create + comment);
            catalog.server().execute("ALTER TABLE " + copy.sql() + " MODIFY SETTING " + settings);
        }
    }

    @Override
    protected Map<String, String> prepareToFill(TableName target, List<TableName> copies) {
        return Map.of();
    }

    @Override
    protected void gather(TableName target, TableName from, Set<String> partitions, TableName into) {
        catalog.server().execute(move(from, partitions, into), Alters.settings(catalog.server()));
    }

    private static String move(TableName from, Collection<String> partitions, TableName into) {
        return partitions.stream()
                .map(id -> " MOVE PARTITION ID " + Sql.literal(id) + " TO TABLE " + into.sql())
                .collect(Collectors.joining(",", "ALTER TABLE " + from.sql(), ""));
    }

    @Override
    protected void secure(Workspace workspace, List<Feed> feeds) {
        // Each insert was synced to disk.
    }

    @Override
    public void record(TableLock lock, TableName target, LedgerChange change) {
        String insert = new LedgerWrites(catalog, target).of(change);
        lock.guarded(guard -> catalog.server().execute(insert + " AND " + guard));
    }

    @Override
    public boolean dropUpload(Workspace workspace) {
        return catalog.drop(workspace.table(Workspace.STAGED), true);
    }

    // What a published load leaves is empty, or shares its files with the target, so its space is not worth a wait.
    @Override
    public void drop(Workspace workspace) {
        catalog.dropAll(workspace, workspace.others(), workspace.head() == null);
        if (workspace.head() != null) {
            catalog.drop(workspace.headTable(), false);
        }
    }
}
