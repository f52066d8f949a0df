package io.github.clickhouselock.load.stage;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.DistributedEngine;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TableParts;
import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Contents;
import io.github.clickhouselock.load.model.Feed;
import io.github.clickhouselock.load.model.Manifest;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Tally;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.read.Column;
import io.github.clickhouselock.load.run.SideBySide;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.PinnedSettings;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Makes a set of a workspace's tables, and runs the inserts into them. Nothing here needs the table's lock, or touches the target. */
final class Staging {
    private static final String UNMERGED =
            "max_bytes_to_merge_at_max_space_in_pool = 0, non_replicated_deduplication_window = 0, parts_to_delay_insert = 100000, parts_to_throw_insert = 100000";
    /**
     * Each part has an identity, by which it is known after a crash, and keeps it because nothing is merged. It is on the
     * disk before the ledger can be.
     */
    static final String FOR_PUBLISHING =
            "assign_part_uuids = 1, fsync_after_insert = 1, fsync_part_directory = 1, " + UNMERGED;
    /** ClickHouse checks this as an insert starts, so an upload that a proxy sends again is refused. */
    private static final String ONE_INSERT = ", max_parts_in_total = 1";

    /** With any other value, rows could wait in a queue, miss a shard, or go to one that their key does not give. */
    private static final Map<String, String> FOR_SHARDS = Map.of(
            "distributed_foreground_insert", "1",
            "distributed_background_insert_timeout", "0",
            "parallel_distributed_insert_select", "0",
            "skip_unavailable_shards", "0",
            "insert_shard_id", "0");

    private final CatalogStore store;
    private final LoadCatalog catalog;
    private final TargetGraph graph;
    private final Workspace workspace;
    private final int first;

    /** For a {@code Distributed} table, the tables that its copy sends the rows to. */
    private final List<Staging> shards = new ArrayList<>();

    private final List<String> scratchRoles = new ArrayList<>();
    private Map<String, String> forFilling = Map.of();

    /** A table that is never published, and its place among the numbers of a set. */
    enum Scratch {
        FIELDS(998),
        BAD_ROWS(999);

        private final int place;

        Scratch(int place) {
            this.place = place;
        }
    }

    /** {@code first} is the number of the copy of the graph's first table. The others follow it. */
    Staging(CatalogStore store, TargetGraph graph, Workspace workspace, int first) {
        this.store = store;
        catalog = store.catalog();
        this.graph = graph;
        this.workspace = workspace;
        this.first = first;
        for (int i = 0; i < graph.shards().size(); i++) {
            CatalogStore shard =
                    store.shardsOf(workspace.load().target()).get(i).store();
            shards.add(new Staging(
                    shard, graph.shards().get(i), workspace.as(shard.catalog().workspaceKind()), first));
        }
    }

    LoadCatalog catalog() {
        return catalog;
    }

    TargetGraph graph() {
        return graph;
    }

    List<Feed> feeds(boolean appends) {
        return graph.feeds(first, appends);
    }

    /** Beside those that the workspace has, under numbers that no other node will choose. */
    static Staging further(CatalogStore store, TargetGraph graph, Workspace workspace) {
        return new Staging(
                store, graph, workspace, 1_000 * ThreadLocalRandom.current().nextInt(1, 2_000_000));
    }

    TableName copy(int place) {
        return workspace.source(first + place);
    }

    /** The roles of all that it makes, apart from the head. */
    List<String> roles() {
        int tally = graph.root().foldsRows() ? 1 : 0;
        return Stream.concat(
                        IntStream.range(first == 0 ? 1 : 0, graph.tables().size() + tally)
                                .mapToObj(i -> "t" + (first + i)),
                        IntStream.range(0, graph.views().size() + tally).mapToObj(i -> "v" + (first + i)))
                .toList();
    }

    /** The head comes first, so that other tables without one are known to be left over. */
    void create() throws InterruptedException {
        SideBySide.map(shards, shard -> {
            shard.create();
            return shard;
        });
        for (int i = 0; i < graph.tables().size(); i++) {
            createCopy(i, FOR_PUBLISHING + (i == 0 ? ONE_INSERT : ""));
        }
        for (int i = 0; i < graph.views().size(); i++) {
            TargetGraph.View view = graph.views().get(i);
            createView(i, copy(view.to()), view.query().readingFrom(copy(view.from())));
        }
        if (graph.root().foldsRows()) {
            createTally();
        }
        forFilling = !shards.isEmpty()
                ? FOR_SHARDS
                : store.prepareToFill(
                        workspace.load().target(),
                        feeds(true).stream()
                                .filter(feed -> feed.into().keepsRows())
                                .map(feed -> workspace.source(feed.source()))
                                .toList());
    }

    /** For a head that takes no upload, but {@link #gather the parts of several}. */
    void createForGathering() {
        if (shards.isEmpty()) {
            createCopy(0, FOR_PUBLISHING);
        }
        shards.forEach(Staging::createForGathering);
    }

    private void createCopy(int place, String settings) {
        Described table = graph.tables().get(place).described();
        if (table.isDistributed()) {
            // Of a shard's replicas it takes one that has the table, which is the one that the load works on.
            catalog.server()
                    .execute("CREATE TABLE " + copy(place).sql() + " AS "
                            + table.name().sql() + " ENGINE = "
                            + DistributedEngine.of(table.engineClause())
                                    .over(shards.get(0).copy(0)) + comment());
        } else if (table.keepsRows()) {
            store.createCopy(copy(place), table, settings, comment());
        } else {
            // A Null target gets a real head, in which its rows can be counted.
            catalog.server()
                    .execute("CREATE TABLE " + copy(place).sql() + " AS "
                            + table.name().sql()
                            + (place == 0 ? " ENGINE = MergeTree ORDER BY () SETTINGS " + settings : "") + comment());
        }
    }

    // A view's query may give columns that its table lacks, as SELECT * does once its source has gained one.
    private void createView(int place, TableName into, String select) {
        catalog.server()
                .executeIn(
                        catalog.lockTable().database(),
                        "CREATE MATERIALIZED VIEW "
                                + workspace.table("v" + (first + place)).sql() + " TO " + into.sql() + " AS (" + select
                                + ")" + comment(),
                        catalog.server().abilities().allowed(Map.of("allow_materialized_view_with_bad_select", "1")));
    }

    /** A view gets the rows as they were read. This one keeps only what tells their number and their partitions. */
    private void createTally() {
        boolean byPartition = workspace.load().mode() != Mode.APPEND
                && !graph.partitionColumns().isEmpty();
        List<Column> columns = byPartition ? graph.partitionColumns() : List.of();
        catalog.server()
                .execute(
                        "CREATE TABLE " + tallied().sql() + " (__row UInt8"
                                + columns.stream()
                                        .map(column -> ", " + Sql.identifier(column.name()) + " " + column.type())
                                        .collect(Collectors.joining())
                                + ") ENGINE = MergeTree"
                                + (byPartition ? " PARTITION BY " + graph.root().partitionKey() : "")
                                + " ORDER BY () SETTINGS allow_nullable_key = 1, allow_floating_point_partition_key = 1"
                                + (shards.isEmpty() ? "" : ONE_INSERT) + comment(),
                        catalog.server().abilities().allowed(Map.of("allow_suspicious_low_cardinality_types", "1")));
        createView(
                graph.views().size(),
                tallied(),
                "SELECT 0 AS __row"
                        + columns.stream()
                                .map(column -> ", " + Sql.identifier(column.name()))
                                .collect(Collectors.joining())
                        + " FROM " + copy(0).sql());
    }

    private TableName tallied() {
        return copy(graph.root().foldsRows() ? graph.tables().size() : 0);
    }

    private String comment() {
        return " COMMENT " + Sql.literal(new Manifest(workspace.load(), null).text());
    }

    TableName scratch(Scratch table) {
        return copy(table.place);
    }

    /** Of those that may have been made. */
    List<String> scratchRoles() {
        return scratchRoles;
    }

    void createScratch(Scratch table, String columns) {
        scratchRoles.add("t" + (first + table.place));
        catalog.server()
                .execute(
                        "CREATE TABLE " + scratch(table).sql() + " (" + columns
                                + ") ENGINE = MergeTree ORDER BY () SETTINGS " + UNMERGED + ONE_INSERT + comment(),
                        catalog.server()
                                .abilities()
                                .allowed(Map.of("allow_suspicious_low_cardinality_types", "1", "flatten_nested", "0")));
    }

    /** For an insert that reads the workspace, which has none of the indexes that a profile may insist on. */
    Map<String, String> forReadingOwnTables() {
        Map<String, String> settings = catalog.server().abilities().differing(PinnedSettings.FOR_MEANING);
        settings.keySet().removeIf(name -> !name.startsWith("force_"));
        return settings;
    }

    /** With the rows of another of the workspace's tables. */
    void refill(TableName from, List<String> columns, Set<String> partitions) {
        Map<String, String> settings = forReadingOwnTables();
        settings.putAll(Map.of("insert_allow_materialized_columns", "1", "max_partitions_per_insert_block", "0"));
        String names = columns.stream().map(Sql::identifier).collect(Collectors.joining(", "));
        insert(
                copy(0).sql() + " (" + names + ") SELECT " + names + " FROM " + from.sql() + " WHERE _partition_id IN "
                        + Sql.literals(partitions) + " AND " + catalog.stillHas(workspace),
                settings);
    }

    /** Runs {@code INSERT INTO} with this rest. */
    void insert(String rest, Map<String, String> settings) {
        catalog.server().executeIn(catalog.lockTable().database(), "INSERT INTO " + rest, forInsert(settings));
    }

    Map<String, String> forInsert(Map<String, String> forReading) {
        Map<String, String> all = UploadSettings.of(forReading, catalog.server().abilities());
        all.putAll(forFilling);
        return all;
    }

    long rowsOf(TableName table) {
        return contents(table).rows();
    }

    Tally tally(long badRows) {
        Contents counted = contents(tallied());
        if (shards.isEmpty()) {
            return new Tally(counted.rows(), counted.partitions().keySet(), badRows);
        }
        List<Tally> ofShards = SideBySide.map(shards, shard -> shard.tally(0));
        long arrived = ofShards.stream().mapToLong(Tally::rows).sum();
        if (arrived != counted.rows()) {
            throw StoreException.unavailable(
                    "The shards of " + workspace.load().target() + " have staged " + arrived + " of " + counted.rows()
                            + " rows, so nothing was loaded. Try again, and check that every server has the same cluster in its remote_servers");
        }
        Set<String> partitions = new HashSet<>();
        for (int i = 0; i < shards.size(); i++) {
            String shard = shards.get(i).catalog.shard();
            ofShards.get(i).partitions().forEach(id -> partitions.add(Contents.onShard(id, shard)));
        }
        return new Tally(arrived, partitions, badRows);
    }

    private Contents contents(TableName table) {
        return new TableParts(catalog)
                .contents(List.of(table), catalog.exists(table))
                .apply(table);
    }

    /** Moves its rows to the head, and drops its own tables. */
    void gather() {
        shards.forEach(Staging::gather);
        Set<String> partitions =
                shards.isEmpty() ? contents(copy(0)).partitions().keySet() : Set.of();
        if (!partitions.isEmpty()) {
            store.gather(workspace.load().target(), copy(0), partitions, workspace.source(0));
        }
        catalog.dropAll(
                workspace,
                Stream.concat(roles().stream(), scratchRoles.stream()).toList(),
                catalog.isOfReplicas());
    }
}
