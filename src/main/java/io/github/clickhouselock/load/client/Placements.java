package io.github.clickhouselock.load.client;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.DistributedEngine;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.local.LocalStore;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.replicas.Commits;
import io.github.clickhouselock.load.replicas.Replicas;
import io.github.clickhouselock.load.replicas.ReplicatedStore;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.load.shards.ShardFinder;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.TableShape;
import io.github.clickhouselock.wiring.OwnServers;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Finds the server through which a table is loaded, and keeps all nodes to one ledger for it. Thread-safe. */
final class Placements {
    /** In place of a ledger's identity, for a table whose ledger is the cluster's. */
    private static final String REPLICATED = "replicated";

    private final LockClient client;
    private final OwnServers servers;
    private volatile @Nullable Replicas replicas;

    /** A server that has the table, and the kind of its loads. */
    record Place(Server server, Workspace.Kind kind) {
        boolean hasClustersLedger() {
            return kind != Workspace.Kind.ONE_SERVER;
        }
    }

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
        if (kinds.equals(Set.of(DistributedEngine.NAME))) {
            return new Place(owners.get(0), Workspace.Kind.SHARDS);
        }
        if (!owners.isEmpty() && kinds.stream().allMatch(engine -> engine.startsWith("Replicated"))) {
            return new Place(replicas().best(owners, target), Workspace.Kind.REPLICAS);
        }
        if (owners.size() > 1) {
            throw StoreException.refused(
                    "Table " + target + " is a " + String.join(" or ", kinds)
                            + " table on each of several servers in serverUrl. A load needs a table that is on one server alone, replicated or Distributed, and so not Shared");
        }
        if (owners.isEmpty() && servers.all().size() > 1) {
            throw answered == servers.all().size()
                    ? missing(target)
                    : StoreException.unavailable("Table " + target + " is on none of the servers that can be reached");
        }
        return new Place(owners.isEmpty() ? servers.all().get(0) : owners.get(0), Workspace.Kind.ONE_SERVER);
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
                        server.query(servers.lockTable().ifInReplicatedDatabase(), row -> true)
                                        .isEmpty()
                                ? Workspace.Kind.ONE_SERVER
                                : Workspace.Kind.REPLICAS))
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
        return place.kind() == Workspace.Kind.SHARDS
                ? shards().through(place.server())
                : place.hasClustersLedger() ? onReplica(place.server()) : alone(place.server());
    }

    /** The same, through the server that a load of the table goes through. */
    CatalogStore forLoading(Place place, TableName target) {
        CatalogStore store = open(place);
        return store.isSharded() ? shards().forLoading(place.server(), target) : store;
    }

    private ShardFinder shards() {
        requireSharedLocks();
        return new ShardFinder(servers.all(), replicas(), servers.lockTable(), servers.mayCreateTables());
    }

    /**
     * Where a workspace that this server has listed can be ended. Every server lists the heads in Keeper, and one of another shard
     * would take the load's table for dropped. Empty if only a server that does not answer, or is not listed, may have it.
     */
    Optional<Place> of(Workspace workspace, Server listedBy, boolean onOperatorsWord) {
        if (workspace.kind() != Workspace.Kind.REPLICAS || !workspace.isCommitted()) {
            return Optional.of(new Place(listedBy, workspace.kind()));
        }
        Predicate<Server> hasTable = server -> !server.query(
                        "SELECT 1 FROM system.replicas WHERE " + Described.PATH + " = "
                                + Sql.literal(requireNonNull(workspace.plan().origin())
                                        .identity()),
                        row -> true)
                .isEmpty();
        Map<Server, Boolean> answers =
                hasTable.test(listedBy) ? Map.of(listedBy, true) : servers.answers(hasTable::test);
        return answers.entrySet().stream()
                .filter(Map.Entry::getValue)
                .map(Map.Entry::getKey)
                .findFirst()
                .or(() -> Optional.of(listedBy)
                        .filter(any -> answers.size() == servers.all().size()
                                && (onOperatorsWord || !workspace.others().isEmpty())))
                .map(server -> new Place(server, workspace.kind()));
    }

    private LocalStore alone(Server server) {
        return new LocalStore(
                LoadCatalog.open(server, servers.lockTable(), servers.mayCreateTables()), servers.mayCreateTables());
    }

    ReplicatedStore onReplica(Server server) {
        requireSharedLocks();
        return replicas().on(server);
    }

    private void requireSharedLocks() {
        if (!servers.shareLocks()) {
            throw StoreException.refused(
                    "A load into a replicated or Distributed table needs a lock that every server can check, and table "
                            + servers.lockTable()
                            + " is under protocol=queue, which is one server's. Add <keeper_map_path_prefix> to each"
                            + " server's configuration, and move the locks with: clickhouse-lock migrate --to-table NEW --to-protocol keeper");
        }
    }

    /** The workspaces of every target that this server can see. */
    List<Workspace> workspaces(Server server) {
        LoadCatalog.Listing listing = LoadCatalog.list(server, servers.lockTable());
        List<Workspace> tables =
                listing.workspaces().stream().map(Workspace::whole).toList();
        return listing.hasCommits() ? Commits.joined(Commits.allHeads(server, servers.lockTable()), tables) : tables;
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
                    (store.isSharded() ? shards().through(owner) : onReplica(owner))
                            .adopt(lock, table, alone(owner).catalog());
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
