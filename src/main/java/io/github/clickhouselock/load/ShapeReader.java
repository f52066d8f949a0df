package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds a target's {@link Shape}, and refuses one that cannot be loaded exactly once. */
final class ShapeReader {
    private final Home home;
    private final LoadMode mode;
    private final boolean ignoreViews;
    private final String viewTarget;
    private final Map<TableName, Described> seen = new HashMap<>();
    private final List<Described> tables = new ArrayList<>();
    private final List<Shape.View> views = new ArrayList<>();

    /** A row of {@code system.tables}. {@code into} is a view's target. */
    private record Described(
            TableName name,
            String engine,
            boolean isPartitioned,
            String select,
            TableName into,
            List<TableName> dependents,
            long fingerprint) {
        boolean canBeStaged() {
            return engine.equals("Null") || (engine.endsWith("MergeTree") && !engine.matches("(Replicated|Shared).*"));
        }
    }

    private ShapeReader(Home home, LoadMode mode, boolean ignoreViews) {
        this.home = home;
        this.mode = mode;
        this.ignoreViews = ignoreViews;
        // An older server does not say where a view writes, so its views are refused.
        boolean tellsTargets = !home.server()
                .query(
                        "SELECT 1 FROM system.columns WHERE database = 'system' AND table = 'tables' AND name = 'target_table'",
                        row -> true)
                .isEmpty();
        viewTarget = tellsTargets ? "target_database, target_table" : "'', ''";
    }

    static Shape read(Home home, TableName target, LoadMode mode, boolean ignoreViews) {
        return new ShapeReader(home, mode, ignoreViews).read(target);
    }

    private Shape read(TableName target) {
        Described table = describe(target).orElseThrow(() -> missing(target));
        if (!table.canBeStaged() || (table.engine().equals("Null") && mode != LoadMode.APPEND)) {
            throw StoreException.refused(
                    "Table " + target + " is a " + table.engine()
                            + " table. A load needs a MergeTree table of any kind that is on one server alone, and so not Replicated, Shared or Distributed; or, to append, a Null table");
        }
        tables.add(table);
        follow(0, Set.of(target));
        for (Shape.View view : views) {
            for (Described filled : tables) {
                if (!ignoreViews && view.query().alsoReads(filled.name())) {
                    throw refusal(
                            view.query().view(),
                            "it also reads " + filled.name() + ", which would not have the load's rows yet");
                }
            }
        }
        Grants.require(home, tables.stream().map(Described::name).toList(), mode, !views.isEmpty());
        return new Shape(
                tables.stream().map(this::table).toList(),
                List.copyOf(views),
                columns(target),
                Set.copyOf(seen.keySet()),
                seen.values().stream().mapToLong(Described::fingerprint).sum());
    }

    static StoreException missing(TableName target) {
        return StoreException.refused(
                "Table " + target
                        + " does not exist, or is hidden from this user. Create it, or name it with its database, as in db.events");
    }

    private void follow(int from, Set<TableName> path) {
        Described source = tables.get(from);
        for (TableName name : source.dependents()) {
            Described view = describe(name).orElse(null);
            Described into = view == null ? null : describe(view.into()).orElse(null);
            Optional<ViewQuery> query =
                    Optional.ofNullable(view).flatMap(found -> ViewQuery.of(name, found.select(), source.name()));
            String obstacle = obstacle(view, into, query.isPresent(), path);
            if (obstacle == null) {
                boolean isNew = !tables.contains(into);
                if (isNew) {
                    tables.add(requireNonNull(into));
                }
                views.add(new Shape.View(query.orElseThrow(), from, tables.indexOf(into)));
                if (isNew) {
                    follow(
                            tables.size() - 1,
                            Stream.concat(
                                            path.stream(),
                                            Stream.of(requireNonNull(into).name()))
                                    .collect(Collectors.toSet()));
                }
            } else if (!ignoreViews) {
                throw refusal(name, obstacle);
            }
        }
    }

    private @Nullable String obstacle(
            @Nullable Described view, @Nullable Described into, boolean hasOneSource, Set<TableName> path) {
        if (mode != LoadMode.APPEND) {
            return "a replace cannot take the old rows out of it";
        }
        if (view == null || into == null) {
            return "it is not a materialized view with a table, or one of the two is hidden from this user";
        }
        if (!into.canBeStaged()) {
            return "it writes to " + into.name() + ", which is a " + into.engine() + " table";
        }
        if (path.contains(into.name())) {
            return "it writes to a table that feeds it";
        }
        return hasOneSource ? null : "it does not read its table in exactly one FROM";
    }

    private StoreException refusal(TableName view, String obstacle) {
        return StoreException.refused("View " + view + " cannot be kept in step with a load into "
                + tables.get(0).name() + ", because " + obstacle
                + ". Set ignoreViews (--ignore-views) to load all the same");
    }

    private Optional<Described> describe(TableName name) {
        Optional<Described> found = home
                .server()
                .query(
                        "SELECT engine, toUInt8(partition_key NOT IN ('', 'tuple()')), as_select, " + viewTarget
                                + ", arrayStringConcat(arrayMap((d, t) -> concat(hex(d), '.', hex(t)), dependencies_database, dependencies_table), '\\n'), "
                                + Shape.FINGERPRINT + " " + name.catalogRow(),
                        row -> new Described(
                                name,
                                row.getString(1),
                                row.getInt(2) == 1,
                                row.getString(3),
                                new TableName(row.getString(4), row.getString(5)),
                                row.getString(6)
                                        .lines()
                                        .map(each -> each.split("\\.", -1))
                                        .map(parts -> new TableName(Sql.fromHex(parts[0]), Sql.fromHex(parts[1])))
                                        .toList(),
                                row.getLong(7)))
                .stream()
                .findFirst();
        return found.map(described -> requireNonNullElse(seen.putIfAbsent(name, described), described));
    }

    private Shape.Table table(Described table) {
        int keyLength = table.isPartitioned()
                ? home.server()
                        .query(
                                "SELECT length(tupleNames(any(_partition_value))) FROM "
                                        + table.name().sql() + " WHERE 0",
                                row -> row.getInt(1))
                        .get(0)
                : 0;
        return new Shape.Table(table.name(), !table.engine().equals("Null"), keyLength);
    }

    private List<Column> columns(TableName target) {
        return home.server()
                .query(
                        "SELECT name, type, default_expression FROM system.columns WHERE "
                                + Home.among("table", List.of(target))
                                + " AND default_kind NOT IN ('MATERIALIZED', 'ALIAS') ORDER BY position",
                        row -> new Column(row.getString(1), row.getString(2), row.getString(3)));
    }
}
