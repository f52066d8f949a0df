package io.github.clickhouselock.load.client;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.local.LocalStore;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.replicas.Commits;
import io.github.clickhouselock.load.replicas.Replicas;
import io.github.clickhouselock.load.replicas.ReplicatedStore;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.TableShape;
import io.github.clickhouselock.wiring.OwnServers;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds the server through which a table is loaded, and keeps all nodes to one ledger for it. Thread-safe. */
final class Placements {
    /** In place of a ledger's identity, for a table whose ledger is the cluster's. */
    private static final String REPLICATED = "replicated";

    private final LockClient client;
    private final OwnServers servers;
    private volatile @Nullable Replicas replicas;

    /** A server that has the table, and whether that is replicated. */
    record Place(Server server, boolean isReplicated) {}

    Placements(LockClient client, OwnServers servers) {
        this.client = client;
        this.servers = servers;
    }

    private Replicas replicas() {
        Replicas known = replicas;
        if (known == null) {
            known = new Replicas(servers.all(), servers.lockTable(), servers.mayCreateTables());
            replicas = known;
        }
        return known;
    }

    void lookAfresh() {
        Optional.ofNullable(replicas).ifPresent(Replicas::lookAfresh);
    }

    /** The only server counts also if it lacks the table. */
    Place of(TableName target) {
        Map<Server, List<String>> engines = servers.answers(
                server -> server.query("SELECT engine " + target.catalogRow(), row -> row.getString(1)));
        int answered = engines.size();
        engines.values().removeIf(List::isEmpty);
        List<Server> owners = List.copyOf(engines.keySet());
        Set<String> kinds =
                engines.values().stream().flatMap(List::stream).collect(Collectors.toCollection(TreeSet::new));
        if (!owners.isEmpty() && kinds.stream().allMatch(engine -> engine.startsWith("Replicated"))) {
            return new Place(replicas().best(owners, target), true);
        }
        if (owners.size() > 1) {
            throw StoreException.refused(
                    "Table " + target + " is a " + String.join(" or ", kinds)
                            + " table on each of several servers in serverUrl. A load needs a table that is on one server alone, or replicated, and so not Shared or Distributed");
        }
        if (owners.isEmpty() && servers.all().size() > 1) {
            throw answered == servers.all().size()
                    ? missing(target)
                    : StoreException.unavailable("Table " + target + " is on none of the servers that can be reached");
        }
        return new Place(owners.isEmpty() ? servers.all().get(0) : owners.get(0), false);
    }

    /** Where a table's failure is noted, also if it cannot be loaded. */
    Place forNotes(TableName target) {
        try {
            if (!servers
                    .answers(server -> server.query("SELECT 1 " + target.catalogRow(), row -> true))
                    .values()
                    .stream()
                    .allMatch(List::isEmpty)) {
                return of(target);
            }
        } catch (StoreException e) {
            if (e.retryable()) {
                throw e;
            }
        }
        return servers.answers(server -> new Place(
                        server,
                        !server.query(servers.lockTable().ifInReplicatedDatabase(), row -> true)
                                .isEmpty()))
                .values()
                .iterator()
                .next();
    }

    static StoreException missing(TableName target) {
        return StoreException.refused(
                "Table " + target
                        + " does not exist, or is hidden from this user. Create it, or name it with its database, as in db.events");
    }

    CatalogStore open(Place place) {
        // A server that the cluster has not chosen gets no ledger.
        client.status(servers.lockTable().table());
        return place.isReplicated() ? onReplica(place.server()) : alone(place.server());
    }

    private LocalStore alone(Server server) {
        return new LocalStore(
                LoadCatalog.open(server, servers.lockTable(), servers.mayCreateTables()), servers.mayCreateTables());
    }

    ReplicatedStore onReplica(Server server) {
        if (!servers.shareLocks()) {
            throw StoreException.refused(
                    "A load into a replicated table needs a lock that every replica can check, and table "
                            + servers.lockTable()
                            + " is under protocol=queue, which is one server's. Add <keeper_map_path_prefix> to each"
                            + " server's configuration, and move the locks with: clickhouse-lock migrate --to-table NEW --to-protocol keeper");
        }
        return replicas().on(server);
    }

    /** The workspaces of every target that this server can see. */
    List<Workspace> workspaces(Server server) {
        LoadCatalog.Listing listing = LoadCatalog.list(server, servers.lockTable());
        return listing.hasCommits()
                ? Commits.joined(Commits.allHeads(server, servers.lockTable()), listing.workspaces())
                : listing.workspaces();
    }

    /**
     * Under keeper, nodes may reach different servers, each with a table and a ledger of its own. The first one counts, and the
     * state of a lock says which that is.
     *
     * @param claims whether this one is to count if none does yet
     */
    void requireOneLedger(CatalogStore store, TableName target, ClientLocks locks, boolean claims)
            throws InterruptedException {
        if (!servers.shareLocks()) {
            return;
        }
        String name = TargetNames.lockName(target, servers.lockTable().database()) + ":#loads";
        if (store instanceof ReplicatedStore replicated) {
            if (!client.internals().storedStates().of(name).equals(Optional.of(REPLICATED))) {
                moveToCluster(replicated, target, locks, name);
            }
            return;
        }
        Lease lease = locks.acquire(name);
        try {
            String first = lease.readState();
            if (first == null && claims) {
                lease.writeState(store.catalog().identity());
            } else if (first != null && !first.equals(store.catalog().identity())) {
                throw StoreException.refused("Table " + target + " has been loaded "
                        + (first.equals(REPLICATED)
                                ? "as a replicated table, and is none on "
                                : "on another server than ")
                        + store.catalog().server().describe()
                        + ", so it is a different table on each. Point every loader at that server. If the table and its ledger have moved, run: clickhouse-lock state clear "
                        + Text.forShell(name));
            }
        } finally {
            ClientLocks.closeQuietly(lease);
        }
    }

    /** A table that was loaded before it became a replicated one brings its ledger along. */
    private void moveToCluster(ReplicatedStore store, TableName target, ClientLocks locks, String name)
            throws InterruptedException {
        try (TableLock lock = locks.lock(target)) {
            Lease lease = locks.acquire(name);
            try {
                String first = lease.readState();
                if (first != null && !first.equals(REPLICATED)) {
                    Server owner = withLedger(first)
                            .orElseThrow(() -> StoreException.refused("Table " + target
                                    + " was loaded before it became a replicated one, and its ledger is on a server that this node does not reach."
                                    + " Load one file with that server in serverUrl. To leave that ledger behind, run: clickhouse-lock state clear "
                                    + Text.forShell(name)));
                    TableRef table = store.table(target, "").orElseThrow(() -> missing(target));
                    onReplica(owner).adopt(lock, table, alone(owner).catalog());
                }
                lease.writeState(REPLICATED);
            } finally {
                ClientLocks.closeQuietly(lease);
            }
        }
    }

    private Optional<Server> withLedger(String identity) {
        String sql = "SELECT " + TableShape.IDENTITY + " "
                + LoadCatalog.ledgerOf(servers.lockTable()).name().catalogRow();
        return servers.answers(server -> server.query(sql, row -> row.getString(1))).entrySet().stream()
                .filter(found -> found.getValue().contains(identity))
                .map(Map.Entry::getKey)
                .findFirst();
    }
}
