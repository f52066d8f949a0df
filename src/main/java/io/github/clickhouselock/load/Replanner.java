package io.github.clickhouselock.load;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** Fits what is left of a committed load to its tables as they are now, which may have gained columns or views. */
final class Replanner {
    private final Home home;
    private final boolean onOperatorsWord;
    private final List<Plan.Move> moves = new ArrayList<>();
    private final List<String> conditions = new ArrayList<>(List.of("1"));
    private final List<String> restaged = new ArrayList<>();
    private Workspace workspace;

    /** An operator must act. The message continues "is in doubt: ". */
    static final class Obstacle extends RuntimeException {
        private static final long serialVersionUID = 1L;

        Obstacle(String reason) {
            super(reason);
        }
    }

    Replanner(Home home, Workspace workspace, boolean onOperatorsWord) {
        this.home = home;
        this.workspace = workspace;
        this.onOperatorsWord = onOperatorsWord;
    }

    /**
     * Stores the new plan, with no doubt, and publishes it.
     *
     * @param hadArrived whether a part went in earlier, and so is gone if the table has been emptied
     * @param isVouchedFor whether an operator has just said that a part is in
     */
    void finish(Publisher publisher, List<Plan.Move> left, boolean hadArrived, boolean isVouchedFor)
            throws InterruptedException {
        boolean partlyIn = hadArrived || isVouchedFor;
        Home.Clock clock = home.clock(workspace);
        if (!left.isEmpty() && !onOperatorsWord) {
            requireKnownViews(left.get(0));
        }
        TableName target = followTarget(left, partlyIn, hadArrived);
        left.forEach(this::add);
        if (!restaged.isEmpty()) {
            // A copy of the statement that filled a table must fail, once that table can be emptied by a move.
            workspace = publisher.rename(workspace);
        }
        workspace = workspace.having(
                workspace.plan().having(new Plan.Remainder(moves, clock.now(), clock.uptime(), partlyIn), null));
        publisher.store(workspace);
        publisher.publish(workspace, target, String.join(" AND ", conditions));
    }

    /** Returns its name. Finishing the load must not hide from the ledger that the table was emptied or made anew meanwhile. */
    private TableName followTarget(List<Plan.Move> left, boolean partlyIn, boolean hadArrived) {
        Plan plan = workspace.plan();
        Plan.Origin origin = plan.origin();
        TableName name = workspace.load().target();
        if (origin == null) {
            return name;
        }
        Described table = Described.byIdentity(home, name, origin.identity()).orElse(null);
        if (table == null) {
            if (left.stream().anyMatch(workspace::isOfTarget)) {
                workspace = workspace.having(plan.having(
                        new Plan.Origin(describe(name).identity(), plan.version() - 1, origin.ignoreViews())));
            }
            return name;
        }
        Binding binding = home.survey(new Home.Question(name, origin.identity(), List.of(), Set.of()))
                .ofTable();
        Contents contents = Contents.readVisible(home, table.name());
        boolean mayBeItsOwnDoing = partlyIn
                && workspace.load().mode() != LoadMode.APPEND
                && !contents.partitions().isEmpty();
        if (binding != null && binding.since() == origin.since() && binding.wasEmptied(contents) && !mayBeItsOwnDoing) {
            workspace = workspace.having(plan.having(
                    new Plan.Origin(origin.identity(), plan.version() - (hadArrived ? 0 : 1), origin.ignoreViews())));
        }
        return table.name();
    }

    /** A view that was made anew for the same table takes the old one's place, whose rows are staged already. */
    private Predicate<String> isFed(Plan.Move move, Described table) {
        Set<String> current = ShapeReader.read(home, table, workspace.load().mode(), view -> true)
                .tables()
                .get(0)
                .views();
        List<String> lostTheirView = move.views().stream()
                .filter(view -> !current.contains(view))
                .map(Shape.Table::filledBy)
                .collect(Collectors.toCollection(ArrayList::new));
        return view -> move.identity().isEmpty()
                || move.views().contains(view)
                || lostTheirView.remove(Shape.Table.filledBy(view));
    }

    /** A label of format 1 does not name the views whose rows it has. */
    private void requireKnownViews(Plan.Move move) {
        if (!move.identity().isEmpty() || workspace.load().mode() != LoadMode.APPEND) {
            return;
        }
        Shape shape = ShapeReader.read(home, describe(workspace.load().target()), LoadMode.APPEND);
        long staged =
                workspace.others().stream().filter(role -> role.startsWith("v")).count();
        if (shape.views().size() > staged
                || shape.watched().values().stream()
                        .anyMatch(view -> view.into().isPresent()
                                && view.modifiedAt()
                                        > workspace.plan().remainder().markedAt())) {
            throw new Obstacle(
                    "a view of its table is newer than the load, and will not get its rows. Rebuild that view after publishing");
        }
    }

    private void add(Plan.Move move) {
        Described into = describe(move.into());
        TableName source = workspace.source(move.source());
        LoadMode mode = move.appends() ? LoadMode.APPEND : workspace.load().mode();
        Shape shape = ShapeReader.read(home, into, mode, isFed(move, into));
        Plan.Origin origin = workspace.plan().origin();
        if (!into.canBeStaged() || !into.keepsRows()) {
            throw new Obstacle("table " + into.name() + " is now a " + into.engine() + " table");
        }
        if (!shape.obstacles().isEmpty() && !onOperatorsWord && origin != null && !origin.ignoreViews()) {
            throw new Obstacle("a view was made after its commit. "
                    + shape.obstacles().get(0) + ". Rebuild that view after publishing");
        }
        conditions.add(shape.isUnchanged());
        Set<String> partitions = move.partitions().keySet();
        Set<String> replaced = mode == LoadMode.APPEND ? Set.of() : partitions;
        if (shape.views().isEmpty() && describe(source).isBuiltLike(into)) {
            new Planner(home, shape, workspace, mode)
                    .moves(move.source(), replaced)
                    .forEach(marked -> keep(marked.only(partitions)));
            return;
        }
        List<String> columns = columnsInCommon(source, into.name());
        Staging staging = Staging.further(home, shape, workspace);
        workspace = workspace.alsoHaving(staging.roles());
        restaged.addAll(staging.roles());
        try {
            staging.create();
            staging.refill(source, columns, partitions);
        } catch (StoreException e) {
            // A view that always fails must not leave a set of tables for each attempt.
            home.dropAll(workspace, restaged, true);
            throw e;
        }
        new Planner(home, shape, workspace, mode)
                .moves(staging.first(), replaced)
                .forEach(this::keep);
    }

    private void keep(Plan.Move move) {
        if (!move.partitions().isEmpty()) {
            moves.add(move);
        }
    }

    private Described describe(TableName table) {
        return Described.byName(home, table).orElseThrow(() -> new Obstacle("table " + table + " does not exist"));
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
        return home.server()
                .query(
                        "SELECT name FROM system.columns WHERE " + Home.among("table", List.of(table))
                                + " AND default_kind NOT IN ('ALIAS', 'EPHEMERAL') AND " + Home.exists(table),
                        row -> row.getString(1));
    }
}
