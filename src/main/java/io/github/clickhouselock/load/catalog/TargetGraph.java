package io.github.clickhouselock.load.catalog;

import io.github.clickhouselock.load.model.Definitions;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Target;
import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A table, and the views and tables that a load into it must also fill.
 *
 * @param tables that table first
 * @param obstacles for each view that cannot be kept in step, its name and the reason
 * @param watched every table and view whose definition this depends on
 * @param shards for a {@code Distributed} table, the graph of each shard's own
 */
public record TargetGraph(
        List<Node> tables,
        List<View> views,
        List<Column> columns,
        List<Column> partitionColumns,
        List<String> obstacles,
        Map<TableName, Described> watched,
        List<TargetGraph> shards) {
    /** {@code views} tells each view that reads it, together with that view's table, from any that is made later. */
    public record Node(Described described, Set<String> views) {
        public TableName name() {
            return described.name();
        }

        public static String key(Described view, Described into) {
            return view.identity() + "/" + into.identity();
        }

        /** The identity of the table in a {@link #key}. */
        public static String filledBy(String view) {
            return view.substring(view.indexOf('/') + 1);
        }
    }

    /** From and to are places in {@code tables}. */
    public record View(ViewQuery query, int from, int to) {}

    /** The obstacles of its shards are its own. */
    public TargetGraph over(List<TargetGraph> ofShards) {
        List<String> all = Stream.concat(Stream.of(this), ofShards.stream())
                .flatMap(graph -> graph.obstacles().stream())
                .toList();
        return new TargetGraph(tables, views, columns, partitionColumns, all, watched, ofShards);
    }

    /** Whether it matters, in any table that it fills, which of two rows arrived later. */
    public boolean keepsOrder() {
        return tables.stream().anyMatch(table -> table.described().keepsOrder())
                || shards.stream().anyMatch(TargetGraph::keepsOrder);
    }

    public Described root() {
        return tables.get(0).described();
    }

    public Definitions definitions() {
        return new Definitions(
                watched.keySet(),
                watched.values().stream().mapToLong(Described::fingerprint).sum());
    }

    public Target target() {
        return new Target(
                root().table(),
                definitions(),
                watched.values().stream()
                        .filter(table -> table.keepsOrder() || (table.isDistributed() && keepsOrder()))
                        .map(Described::name)
                        .collect(Collectors.toSet()),
                viewsAndTheirTables());
    }

    /** For the copies of its tables, whose numbers start at {@code first}. */
    public List<Feed> feeds(int first, boolean appends) {
        return IntStream.range(0, tables.size())
                .mapToObj(i -> new Feed(
                        appends,
                        first + i,
                        tables.get(i).described().table(),
                        tables.get(i).views()))
                .toList();
    }

    /** For an operator: each view, and the table that it fills. */
    public List<String> viewsAndTheirTables() {
        return Stream.concat(Stream.of(this), shards.stream())
                .flatMap(graph -> graph.watched().values().stream())
                .flatMap(view -> view.into().map(into -> into + " (view " + view.name() + ")").stream())
                .distinct()
                .sorted()
                .toList();
    }
}
