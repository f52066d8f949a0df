package io.github.clickhouselock.load.client;

import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.Grants;
import io.github.clickhouselock.load.catalog.GraphReader;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.model.Mode;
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
    private final Set<TableName> keepRejects = ConcurrentHashMap.newKeySet();

    /** A graph is of one server, whose tables have fingerprints of their own. */
    private record Use(TableName target, Mode mode, String ledger) {}

    TargetResolver(OwnServers servers, Placements placements) {
        this.servers = servers;
        this.placements = placements;
    }

    CatalogStore of(TableName target, LoadOptions options, ClientLocks locks) throws InterruptedException {
        CatalogStore store = stores.get(target);
        if (store == null) {
            store = placements.open(placements.of(target));
            // A table that cannot be loaded here must not become known as this server's.
            graph(store.catalog(), target, options);
            placements.requireOneLedger(store, target, locks, true);
            stores.put(target, store);
        }
        return store;
    }

    /** For an operator's command, which must also work on a table that cannot be loaded. */
    CatalogStore forMending(TableName target, ClientLocks locks) throws InterruptedException {
        // A table that has been renamed, dropped or converted may have left a load in doubt.
        Optional<Placements.Place> ofUnfinished = servers.answers(placements::workspaces).entrySet().stream()
                .flatMap(found -> found.getValue().stream()
                        .filter(each ->
                                each.isCommitted() && each.load().target().equals(target))
                        .map(each -> new Placements.Place(found.getKey(), each.isOnReplicas())))
                .findFirst();
        CatalogStore store = placements.open(ofUnfinished.orElseGet(() -> placements.of(target)));
        placements.requireOneLedger(store, target, locks, false);
        return store;
    }

    TargetGraph graph(LoadCatalog catalog, TableName target, LoadOptions options) {
        Use use = new Use(target, options.mode(), catalog.identity());
        TargetGraph graph = graphs.get(use);
        if (graph == null) {
            graph = GraphReader.read(catalog, loadable(catalog, target, options.mode()), options.mode());
            Grants.require(catalog, graph, options.mode());
            graphs.put(use, graph);
        }
        if (!graph.obstacles().isEmpty() && !options.ignoreViews()) {
            throw StoreException.refused(
                    graph.obstacles().get(0) + ". Set ignoreViews (--ignore-views) to load all the same");
        }
        return graph;
    }

    Destination destination(CatalogStore store, TargetGraph graph, LoadOptions options) {
        return new Destination(store, graph, () -> rejects(store), options);
    }

    /** Makes sure, before an upload, that its bad rows could be kept. */
    void requireRejects(CatalogStore store, TableName target) {
        if (!keepRejects.contains(target)) {
            rejects(store);
            keepRejects.add(target);
        }
    }

    /** The table of rejects, which is made if it is missing. */
    private static TargetGraph rejects(CatalogStore store) {
        LoadCatalog catalog = store.catalog();
        Grants.require(catalog, "SELECT, INSERT ON " + catalog.rejects().sql());
        store.openRejects();
        TargetGraph graph = GraphReader.read(catalog, loadable(catalog, catalog.rejects(), Mode.APPEND), Mode.APPEND);
        Grants.require(catalog, graph, Mode.APPEND);
        if (!graph.obstacles().isEmpty()) {
            throw StoreException.refused(graph.obstacles().get(0) + ". Change that view, or drop it");
        }
        return graph;
    }

    private static Described loadable(LoadCatalog catalog, TableName target, Mode mode) {
        Described table = Described.byName(catalog, target).orElseThrow(() -> Placements.missing(target));
        if (!table.canBeStagedIn(catalog) || (!table.keepsRows() && mode != Mode.APPEND)) {
            throw StoreException.refused(
                    "Table " + target + " is a " + table.engine()
                            + " table. A load needs a MergeTree table of any kind, replicated or not, and so not Shared or Distributed; or, to append, a Null table");
        }
        return table;
    }

    /** Something may have changed, so the next load looks afresh. */
    void forget(TableName target) {
        stores.remove(target);
        keepRejects.remove(target);
        graphs.keySet().removeIf(use -> use.target().equals(target));
        placements.lookAfresh();
    }
}
