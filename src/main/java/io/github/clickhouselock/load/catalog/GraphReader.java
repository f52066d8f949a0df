package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;

/** Finds a table's {@link TargetGraph}, and what would keep its views from getting what a plain {@code INSERT} gives them. */
public final class GraphReader {
    private final LoadCatalog catalog;
    private final Mode mode;
    private final Predicate<String> isFed;
    private final Map<TableName, Described> seen = new HashMap<>();
    private final List<TargetGraph.Node> tables = new ArrayList<>();
    private final List<TargetGraph.View> views = new ArrayList<>();
    private final List<String> obstacles = new ArrayList<>();

    private GraphReader(LoadCatalog catalog, Mode mode, Predicate<String> isFed) {
        this.catalog = catalog;
        this.mode = mode;
        this.isFed = isFed;
    }

    public static TargetGraph read(LoadCatalog catalog, Described table, Mode mode) {
        return read(catalog, table, mode, view -> false);
    }

    /** Without the table's own views that have been fed already, as {@link TargetGraph.Node} names them. */
    public static TargetGraph read(LoadCatalog catalog, Described table, Mode mode, Predicate<String> isFed) {
        return new GraphReader(catalog, mode, isFed).read(table);
    }

    private TargetGraph read(Described root) {
        seen.put(root.name(), root);
        follow(root, Set.of(root.name()));
        for (TargetGraph.View view : views) {
            for (TargetGraph.Node filled : tables) {
                if (view.query().alsoReads(filled.name())) {
                    note(
                            view.query().view(),
                            "it also reads " + filled.name() + ", which would not have the load's rows yet");
                }
            }
        }
        List<Column> insertable = new ArrayList<>();
        List<Column> ofPartitionKey = new ArrayList<>();
        for (Listed listed : columns(root.name())) {
            if (listed.isInsertable()) {
                insertable.add(listed.column());
            }
            if (listed.isInPartitionKey()) {
                ofPartitionKey.add(listed.column());
            }
        }
        return new TargetGraph(tables, views, insertable, ofPartitionKey, obstacles, seen, List.of());
    }

    /** Returns the table's place. */
    private int follow(Described source, Set<TableName> path) {
        int from = tables.size();
        Set<String> readers = new HashSet<>();
        tables.add(new TargetGraph.Node(source, readers));
        for (TableName name : source.dependents()) {
            Described view = describe(name).orElse(null);
            Described into = Optional.ofNullable(view)
                    .flatMap(Described::into)
                    .flatMap(this::describe)
                    .orElse(null);
            String key = view == null || into == null ? Text.sha256(name.sql()) : TargetGraph.Node.key(view, into);
            readers.add(key);
            if (from == 0 && isFed.test(key)) {
                continue;
            }
            if (source.isDistributed()) {
                note(name, "it reads the Distributed table itself. Let it read the local table on each shard instead");
            } else if (mode != Mode.APPEND) {
                note(name, "a replace cannot take the old rows out of it");
            } else if (view == null || into == null) {
                note(name, "it is not a materialized view with a table, or this user lacks SELECT on one of the two");
            } else {
                add(view, from, into, path);
            }
        }
        return from;
    }

    private void add(Described view, int from, Described into, Set<TableName> path) {
        ViewQuery query = ViewQuery.of(
                        view.name(), view.select(), tables.get(from).name())
                .orElse(null);
        if (!into.canBeStagedIn(catalog)) {
            note(
                    view.name(),
                    "it writes to " + into.name() + ", which is a " + into.engine() + " table"
                            + (catalog.isOfReplicas() ? " and not a replicated one" : ""));
        } else if (into.keepsRows()
                && into.replicas() < tables.get(0).described().replicas()) {
            note(view.name(), "it writes to " + into.name() + ", which some of that table's replicas lack");
        } else if (path.contains(into.name())) {
            note(view.name(), "it writes to a table that feeds it");
        } else if (query == null) {
            note(view.name(), "it does not read its table in exactly one FROM");
        } else if (query.hasHiddenSecret()) {
            note(view.name(), "its query has a key or a password, which the server hides");
        } else if (view.runsAsAnother() && query.dependsOnUser()) {
            note(view.name(), "its SQL SECURITY has it read other tables as another user, who may see other rows");
        } else if (query.dependsOnDatabase()
                && !view.name().database().equals(catalog.lockTable().database())) {
            note(view.name(), "its joinGet names a table without its database, and so reads that of whoever inserts");
        } else {
            int known = tables.stream().map(TargetGraph.Node::name).toList().indexOf(into.name());
            Set<TableName> longer = new HashSet<>(path);
            longer.add(into.name());
            views.add(new TargetGraph.View(query, from, known >= 0 ? known : follow(into, longer)));
        }
    }

    private void note(TableName view, String obstacle) {
        obstacles.add("View " + view + " cannot be kept in step with a load into "
                + tables.get(0).name() + ", because " + obstacle);
    }

    private Optional<Described> describe(TableName name) {
        return Optional.ofNullable(seen.computeIfAbsent(
                name, first -> Described.byName(catalog, name).orElse(null)));
    }

    private record Listed(Column column, boolean isInsertable, boolean isInPartitionKey) {}

    private List<Listed> columns(TableName table) {
        return catalog.server()
                .query(
                        "SELECT name, type, default_expression, toUInt8(default_kind NOT IN ('MATERIALIZED', 'ALIAS')), is_in_partition_key, toUInt8(default_kind = 'EPHEMERAL') FROM system.columns WHERE "
                                + LoadCatalog.among("table", List.of(table)) + " ORDER BY position",
                        row -> new Listed(
                                new Column(row.getString(1), row.getString(2), row.getString(3), row.getInt(6) == 1),
                                row.getInt(4) == 1,
                                row.getInt(5) == 1));
    }
}
