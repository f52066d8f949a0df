package io.github.clickhouselock.load.client;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.Grants;
import io.github.clickhouselock.load.catalog.GraphReader;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.shards.ShardedStore;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.load.stage.Destination;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.OwnServers;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Remembers the store and the graph of each target. Thread-safe. */
final class TargetResolver {
    private final OwnServers servers;
    private final Placements placements;
    private final Map<TableName, CatalogStore> stores = new ConcurrentHashMap<>();
    private final Map<Use, TargetGraph> graphs = new ConcurrentHashMap<>();
    private final Set<TableName> sharded = ConcurrentHashMap.newKeySet();
    private final Set<TableName> keepRejects = ConcurrentHashMap.newKeySet();

    /** A graph is of one store, whose servers' tables have fingerprints of their own. */
    private record Use(TableName target, Mode mode, CatalogStore store) {}

    TargetResolver(OwnServers servers, Placements placements) {
        this.servers = servers;
        this.placements = placements;
    }

    CatalogStore of(TableName target, LoadOptions options, ClientLocks locks) throws InterruptedException {
        CatalogStore store = stores.get(target);
        if (store == null) {
            Placements.Place place = placements.of(target);
            if (place.kind() == Workspace.Kind.SHARDS) {
                sharded.add(target);
            }
            store = placements.forLoading(place, target);
            // A table that cannot be loaded here must not become known as this server's.
            graph(store, target, options);
            placements.requireOneLedger(store, target, locks, true);
            stores.put(target, store);
        }
        return store;
    }

    boolean wasSharded(TableName target) {
        return sharded.contains(target);
    }

    /** For an operator's command, which must also work on a table that cannot be loaded. */
    CatalogStore forMending(TableName target, ClientLocks locks) throws InterruptedException {
        // A table that has been renamed, dropped or converted may have left a load in doubt.
        Optional<Placements.Place> ofUnfinished = servers.answers(placements::workspaces).entrySet().stream()
                .flatMap(found -> found.getValue().stream()
                        .filter(each ->
                                each.isCommitted() && each.load().target().equals(target))
                        .map(each -> placements
                                .of(each, found.getKey(), true)
                                .orElseThrow(
                                        () -> StoreException.unavailable("No server that answers has the table of the "
                                                + each.load().describe()
                                                + ". Start one, or take those that are gone out of the URL"))))
                .findFirst();
        CatalogStore store = placements.open(ofUnfinished.orElseGet(() -> placements.of(target)));
        placements.requireOneLedger(store, target, locks, false);
        return store;
    }

    TargetGraph graph(CatalogStore store, TableName target, LoadOptions options) {
        Use use = new Use(target, options.mode(), store);
        TargetGraph graph = graphs.get(use);
        if (graph == null) {
            graph = read(store.catalog(), target, options.mode(), store.isSharded());
            if (store instanceof ShardedStore shards) {
                graph = graph.over(shards.graphsOf(
                        target, options.mode(), (shard, local) -> read(shard, local, options.mode(), false)));
            }
            graphs.put(use, graph);
        }
        if (!graph.obstacles().isEmpty() && !options.ignoreViews()) {
            throw StoreException.refused(
                    graph.obstacles().get(0) + ". Set ignoreViews (--ignore-views) to load all the same");
        }
        return graph;
    }

    private static TargetGraph read(LoadCatalog catalog, TableName target, Mode mode, boolean isSharded) {
        Described table = Described.byName(catalog, target).orElseThrow(() -> Placements.missing(target));
        if (isSharded
                ? !table.isDistributed()
                : !table.canBeStagedIn(catalog) || (!table.keepsRows() && mode != Mode.APPEND)) {
            throw StoreException.refused(
                    "Table " + target + " is a " + table.engine()
                            + " table. A load needs a MergeTree table of any kind but Shared, or a Distributed table over those; or, to append, a Null table");
        }
        TargetGraph graph = GraphReader.read(catalog, table, mode);
        Grants.require(catalog, graph, mode);
        return graph;
    }

    Destination destination(CatalogStore store, TargetGraph graph, LoadOptions options) {
        return new Destination(
                store, graph, () -> rejects(store.forRejects(graph.root().name())), options);
    }

    /** Makes sure, before an upload, that its bad rows could be kept. */
    void requireRejects(CatalogStore store, TableName target) {
        if (!keepRejects.contains(target)) {
            rejects(store.forRejects(target));
            keepRejects.add(target);
        }
    }

    /** The table of rejects, which is made if it is missing. */
    private static TargetGraph rejects(CatalogStore store) {
        LoadCatalog catalog = store.catalog();
        Grants.require(catalog, "SELECT, INSERT ON " + catalog.rejects().sql());
        store.openRejects();
        TargetGraph graph = read(catalog, catalog.rejects(), Mode.APPEND, false);
        if (!graph.obstacles().isEmpty()) {
            throw StoreException.refused(graph.obstacles().get(0) + ". Change that view, or drop it");
        }
        return graph;
    }

    /** Something may have changed, so the next load looks afresh. */
    void forget(TableName target) {
        stores.remove(target);
        keepRejects.remove(target);
        graphs.keySet().removeIf(use -> use.target().equals(target));
        placements.lookAfresh();
    }
}
