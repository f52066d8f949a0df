package io.github.clickhouselock.load.client;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.CatalogStore;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.Grants;
import io.github.clickhouselock.load.catalog.GraphReader;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.TargetGraph;
import io.github.clickhouselock.load.local.LocalStore;
import io.github.clickhouselock.load.model.Load;
import io.github.clickhouselock.load.model.Mode;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.run.Stager;
import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.load.stage.Member;
import io.github.clickhouselock.load.stage.Uploader;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.history.RejectsTable;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.OwnServers;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Finds the server of each target, and remembers it and the target's graph. Thread-safe. */
final class TargetResolver {
    private final LockClient client;
    private final OwnServers servers;
    private final Map<TableName, CatalogStore> stores = new ConcurrentHashMap<>();
    private final Map<Use, TargetGraph> graphs = new ConcurrentHashMap<>();
    private final Set<TableName> keepRejects = ConcurrentHashMap.newKeySet();

    private record Use(TableName target, Mode mode) {}

    TargetResolver(LockClient client, OwnServers servers) {
        this.client = client;
        this.servers = servers;
    }

    private TableName lockTable() {
        return servers.lockTable();
    }

    /** The one that has the table. */
    Server serverOf(TableName target) {
        if (servers.all().size() == 1) {
            return servers.all().get(0);
        }
        Map<Server, List<String>> answers = servers.answers(
                server -> server.query("SELECT engine " + target.catalogRow(), row -> row.getString(1)));
        List<Server> owners = answers.entrySet().stream()
                .filter(answer -> !answer.getValue().isEmpty())
                .map(Map.Entry::getKey)
                .toList();
        if (owners.size() > 1) {
            throw StoreException.refused(
                    "Table " + target + " is a "
                            + requireNonNull(answers.get(owners.get(0))).get(0)
                            + " table on each of several servers in serverUrl. A load needs a table that is on one server alone, and so not Replicated, Shared or Distributed");
        }
        if (owners.isEmpty()) {
            throw answers.size() == servers.all().size()
                    ? missing(target)
                    : StoreException.unavailable("Table " + target + " is on none of the servers that can be reached");
        }
        return owners.get(0);
    }

    private static StoreException missing(TableName target) {
        return StoreException.refused(
                "Table " + target
                        + " does not exist, or is hidden from this user. Create it, or name it with its database, as in db.events");
    }

    CatalogStore open(Server server) {
        // A server that the cluster has not chosen gets no ledger.
        client.status(lockTable().table());
        return new LocalStore(LoadCatalog.open(server, lockTable(), servers.mayCreateTables()));
    }

    CatalogStore of(TableName target, LoadOptions options, ClientLocks locks) throws InterruptedException {
        CatalogStore store = stores.get(target);
        if (store == null) {
            store = open(serverOf(target));
            // A table that cannot be loaded here must not become known as this server's.
            graph(store.catalog(), target, options);
            requireSameServerAsOthers(store.catalog(), target, locks, true);
            stores.put(target, store);
        }
        return store;
    }

    /** For an operator's command, which must also work on a table that cannot be loaded. */
    CatalogStore forMending(TableName target, ClientLocks locks) throws InterruptedException {
        // A table that has been renamed or dropped may have left a load in doubt.
        CatalogStore store =
                open(servers.answers(server -> LoadCatalog.workspaces(server, lockTable())).entrySet().stream()
                        .filter(found -> found.getValue().stream()
                                .anyMatch(each -> each.isCommitted()
                                        && each.load().target().equals(target)))
                        .map(Map.Entry::getKey)
                        .findFirst()
                        .orElseGet(() -> serverOf(target)));
        requireSameServerAsOthers(store.catalog(), target, locks, false);
        return store;
    }

    /** Under keeper, nodes may reach different servers, each with a table and a ledger of its own. The first one counts. */
    private void requireSameServerAsOthers(LoadCatalog catalog, TableName target, ClientLocks locks, boolean claims)
            throws InterruptedException {
        String name = TargetNames.lockName(target, lockTable().database()) + ":#loads";
        if (!servers.shareLocks()) {
            return;
        }
        Lease lease = locks.acquire(name);
        try {
            String first = lease.readState();
            if (first == null && claims) {
                lease.writeState(catalog.identity());
            } else if (first != null && !first.equals(catalog.identity())) {
                throw StoreException.refused("Table " + target + " has been loaded on another server than "
                        + catalog.server().describe()
                        + ", so it is a different table on each. Point every loader at that server. If the table and its ledger have moved, run: clickhouse-lock state clear "
                        + Text.forShell(name));
            }
        } finally {
            ClientLocks.closeQuietly(lease);
        }
    }

    TargetGraph graph(LoadCatalog catalog, TableName target, LoadOptions options) {
        Use use = new Use(target, options.mode());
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

    Stager stager(CatalogStore store, TargetGraph graph, LoadOptions options, List<Member> members, Load load) {
        LoadCatalog catalog = store.catalog();
        return new Uploader(catalog, graph, () -> rejects(catalog), options, members, catalog.fresh(load));
    }

    /** Makes sure, before an upload, that its bad rows could be kept. */
    void requireRejects(LoadCatalog catalog, TableName target) {
        if (!keepRejects.contains(target)) {
            rejects(catalog);
            keepRejects.add(target);
        }
    }

    /** The table of rejects, which is made if it is missing. */
    private TargetGraph rejects(LoadCatalog catalog) {
        TableName table = catalog.lockTable().beside(RejectsTable.SCHEMA.holds());
        Grants.require(catalog, "SELECT, INSERT ON " + table.sql());
        LoadCatalog.open(catalog.server(), table, RejectsTable.SCHEMA, servers.mayCreateTables());
        TargetGraph graph = GraphReader.read(catalog, loadable(catalog, table, Mode.APPEND), Mode.APPEND);
        Grants.require(catalog, graph, Mode.APPEND);
        if (!graph.obstacles().isEmpty()) {
            throw StoreException.refused(graph.obstacles().get(0) + ". Change that view, or drop it");
        }
        return graph;
    }

    private static Described loadable(LoadCatalog catalog, TableName target, Mode mode) {
        Described table = Described.byName(catalog, target).orElseThrow(() -> missing(target));
        if (!table.canBeStaged() || (!table.keepsRows() && mode != Mode.APPEND)) {
            throw StoreException.refused(
                    "Table " + target + " is a " + table.engine()
                            + " table. A load needs a MergeTree table of any kind that is on one server alone, and so not Replicated, Shared or Distributed; or, to append, a Null table");
        }
        return table;
    }

    /** Something may have changed, so the next load looks afresh. */
    void forget(TableName target) {
        stores.remove(target);
        keepRejects.remove(target);
        graphs.keySet().removeIf(use -> use.target().equals(target));
    }
}
