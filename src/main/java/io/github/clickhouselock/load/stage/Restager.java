package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.GraphReader;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Obstacle;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.ServerClock;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Fits what is left of a committed load to its tables, which may have gained columns or views. */
final class Restager {
    private final LoadCatalog catalog;
    private final CatalogStore store;
    private final boolean onOperatorsWord;
    private final boolean anew;
    private final List<Plan.Move> moves = new ArrayList<>();
    private final List<Definitions> expected = new ArrayList<>();
    private final List<String> restaged = new ArrayList<>();
    private Workspace workspace;

    Restager(CatalogStore store, Workspace workspace, boolean onOperatorsWord, boolean anew) {
        this.anew = anew;
        catalog = store.catalog();
        this.store = store;
        this.workspace = workspace;
        this.onOperatorsWord = onOperatorsWord;
    }

    LoadStore.Refit refit(List<Plan.Move> left) throws InterruptedException {
        ServerClock clock = catalog.clock(workspace);
        if (!left.isEmpty() && !onOperatorsWord) {
            requireKnownViews(left.get(0));
        }
        for (Plan.Move move : left) {
            add(move);
        }
        return new LoadStore.Refit(workspace, new Plan.Remainder(moves, clock, false), expected);
    }

    /** A view that was made anew for the same table takes the old one's place, whose rows are staged already. */
    private Predicate<String> isFed(Plan.Move move, Described table) {
        Set<String> current = GraphReader.read(catalog, table, workspace.load().mode(), view -> true)
                .tables()
                .get(0)
                .views();
        List<String> lostTheirView = move.views().stream()
                .filter(view -> !current.contains(view))
                .map(TargetGraph.Node::filledBy)
                .collect(Collectors.toCollection(ArrayList::new));
        return view -> move.identity().isEmpty()
                || move.views().contains(view)
                || lostTheirView.remove(TargetGraph.Node.filledBy(view));
    }

    /** A manifest of format 1 does not name the views whose rows it has. */
    private void requireKnownViews(Plan.Move move) {
        if (!move.identity().isEmpty() || workspace.load().mode() != Mode.APPEND) {
            return;
        }
        TargetGraph graph = GraphReader.read(catalog, describe(workspace.load().target()), Mode.APPEND);
        long staged =
                workspace.others().stream().filter(role -> role.startsWith("v")).count();
        if (graph.views().size() > staged
                || graph.watched().values().stream()
                        .anyMatch(view -> view.into().isPresent()
                                && view.modifiedAt()
                                        > workspace
                                                .plan()
                                                .remainder()
                                                .markedAt()
                                                .now())) {
            throw new Obstacle(
                    "a view of its table is newer than the load, and will not get its rows. Rebuild that view after publishing");
        }
    }

    private void add(Plan.Move move) throws InterruptedException {
        Described into = describe(move.into());
        TableName source = workspace.source(move.source());
        Mode mode = move.appends() ? Mode.APPEND : workspace.load().mode();
        TargetGraph graph = GraphReader.read(catalog, into, mode, isFed(move, into));
        Plan.Origin origin = workspace.plan().origin();
        if (!into.canBeStagedIn(catalog) || !into.keepsRows()) {
            throw new Obstacle("table " + into.name() + " is now a " + into.engine() + " table");
        }
        if (!graph.obstacles().isEmpty() && !onOperatorsWord && origin != null && !origin.ignoreViews()) {
            throw new Obstacle("a view was made after its commit. "
                    + graph.obstacles().get(0) + ". Rebuild that view after publishing");
        }
        expected.add(graph.definitions());
        Set<String> partitions = move.partitions().keySet();
        if (!(anew && move.appends())
                && graph.views().isEmpty()
                && describe(source).isBuiltLike(into)) {
            mark(graph.feeds(move.source(), move.appends()), partitions)
                    .map(marked -> marked.only(partitions))
                    .filter(marked -> !marked.partitions().isEmpty())
                    .forEach(moves::add);
            return;
        }
        List<String> columns = columnsInCommon(source, into.name());
        Staging staging = Staging.further(store, graph, workspace);
        workspace = workspace.alsoHaving(staging.roles());
        restaged.addAll(staging.roles());
        try {
            staging.create();
            staging.refill(source, columns, partitions);
            store.secure(workspace, staging.feeds(move.appends()));
        } catch (StoreException e) {
            // A view that always fails must not leave a set of tables for each attempt.
            catalog.dropAll(workspace, restaged, true);
            throw e;
        }
        mark(staging.feeds(move.appends()), partitions).forEach(moves::add);
    }

    private Stream<Plan.Move> mark(List<Feed> feeds, Set<String> partitions) {
        Function<TableName, Contents> contents =
                store.contents(workspace, workspace.tablesOf(feeds), OptionalInt.empty());
        return feeds.stream().flatMap(feed -> feed.marked(workspace, contents, partitions).stream());
    }

    private Described describe(TableName table) {
        return Described.byName(catalog, table).orElseThrow(() -> new Obstacle("table " + table + " does not exist"));
    }

    /** A column that was added, dropped or given another type ends as if the load had come first. */
    private List<String> columnsInCommon(TableName kept, TableName table) {
        List<String> before = storedColumns(kept);
        List<String> now = storedColumns(table);
        if (!now.containsAll(before) && !before.containsAll(now)) {
            throw new Obstacle("a column of " + table + " may have been renamed. Rename or drop it in " + kept
                    + " too, before you publish");
        }
        return before.stream().filter(now::contains).toList();
    }

    private List<String> storedColumns(TableName table) {
        return catalog.server()
                .query(
                        "SELECT name FROM system.columns WHERE " + LoadCatalog.among("table", List.of(table))
                                + " AND default_kind NOT IN ('ALIAS', 'EPHEMERAL') AND " + catalog.exists(table),
                        row -> row.getString(1));
    }
}
