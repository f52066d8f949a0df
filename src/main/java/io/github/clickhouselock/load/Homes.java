package io.github.clickhouselock.load;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.history.RejectsTable;
import io.github.clickhouselock.store.sql.Server;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.wiring.Wiring;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds the server of each target, and remembers it and the target's shape. Thread-safe. */
final class Homes implements AutoCloseable {
    private final LockClient client;
    private final Wiring wiring;
    private final Connections connections;
    private final ExecutorService threads = Executors.newCachedThreadPool(Wiring.threads("load"));
    private final List<Server> servers;
    private final Map<TableName, Home> homes = new ConcurrentHashMap<>();
    private final Map<Use, Shape> shapes = new ConcurrentHashMap<>();
    private final Set<TableName> keepRejects = ConcurrentHashMap.newKeySet();
    private volatile @Nullable String database;

    private record Use(TableName target, LoadMode mode) {}

    Homes(LockClient client) {
        this.client = client;
        wiring = client.internals().wiring();
        connections = wiring.newConnections();
        database = wiring.database();
        servers = connections.eachServer().stream()
                .map(server -> new Server(server, wiring.settings().requestTimeout(), threads))
                .toList();
    }

    TableName lockTable() {
        String known = database;
        if (known == null) {
            known = answers(server -> server.query("SELECT currentDatabase()", row -> row.getString(1))
                            .get(0))
                    .values()
                    .iterator()
                    .next();
            database = known;
        }
        return new TableName(known, wiring.settings().table());
    }

    TableName target(String table) {
        return Targets.parse(table, lockTable().database());
    }

    String lockName(TableName target) {
        return Targets.lockName(target, lockTable().database());
    }

    /** Of each server that can be reached. It fails if none can. */
    <T> Map<Server, T> answers(Function<Server, T> question) {
        Map<Server, T> answers = new LinkedHashMap<>();
        StoreException failure = null;
        for (Server server : servers) {
            try {
                answers.put(server, question.apply(server));
            } catch (StoreException e) {
                failure = e;
            }
        }
        if (answers.isEmpty()) {
            throw requireNonNull(failure);
        }
        return answers;
    }

    /** The one that has the table. */
    Server serverOf(TableName target) {
        if (servers.size() == 1) {
            return servers.get(0);
        }
        Map<Server, List<String>> answers =
                answers(server -> server.query("SELECT engine " + target.catalogRow(), row -> row.getString(1)));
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
            throw answers.size() == servers.size()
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

    Home open(Server server) {
        // A server that the cluster has not chosen gets no ledger.
        client.status(lockTable().table());
        return Home.open(server, lockTable(), wiring.settings().createTable());
    }

    Home of(TableName target, LoadRequest terms) throws InterruptedException {
        Home home = homes.get(target);
        if (home == null) {
            home = open(serverOf(target));
            // A table that cannot be loaded here must not become known as this server's.
            shape(home, target, terms);
            requireSameServerAsOthers(home, target, terms, true);
            homes.put(target, home);
        }
        return home;
    }

    /** For an operator's command, which must also work on a table that cannot be loaded. */
    Home forMending(TableName target, LoadRequest terms) throws InterruptedException {
        // A table that has been renamed or dropped may have left a load in doubt.
        Home home = open(answers(server -> Home.workspaces(server, lockTable())).entrySet().stream()
                .filter(found -> found.getValue().stream()
                        .anyMatch(each ->
                                each.isCommitted() && each.load().target().equals(target)))
                .map(Map.Entry::getKey)
                .findFirst()
                .orElseGet(() -> serverOf(target)));
        requireSameServerAsOthers(home, target, terms, false);
        return home;
    }

    /** Under keeper, nodes may reach different servers, each with a table and a ledger of its own. The first one counts. */
    private void requireSameServerAsOthers(Home home, TableName target, LoadRequest terms, boolean claims)
            throws InterruptedException {
        String name = lockName(target) + ":#loads";
        if (!wiring.protocolInUse().orElseThrow().capabilities().spansServers()) {
            return;
        }
        Lease lease = client.acquire(terms.lock(name));
        try {
            String first = lease.readState();
            if (first == null && claims) {
                lease.writeState(home.identity());
            } else if (first != null && !first.equals(home.identity())) {
                throw StoreException.refused("Table " + target + " has been loaded on another server than "
                        + home.server().describe()
                        + ", so it is a different table on each. Point every loader at that server. If the table and its ledger have moved, run: clickhouse-lock state clear "
                        + Text.forShell(name));
            }
        } finally {
            TableLock.closeQuietly(lease);
        }
    }

    Shape shape(Home home, TableName target, LoadRequest request) {
        Use use = new Use(target, request.mode);
        Shape shape = shapes.get(use);
        if (shape == null) {
            shape = ShapeReader.read(home, loadable(home, target, request.mode), request.mode);
            Grants.require(home, shape, request.mode);
            shapes.put(use, shape);
        }
        if (!shape.obstacles().isEmpty() && !request.ignoreViews) {
            throw StoreException.refused(
                    shape.obstacles().get(0) + ". Set ignoreViews (--ignore-views) to load all the same");
        }
        return shape;
    }

    /** Makes sure, before an upload, that its bad rows could be kept. */
    void requireRejects(Home home, TableName target) {
        if (!keepRejects.contains(target)) {
            rejects(home);
            keepRejects.add(target);
        }
    }

    /** The table of rejects, which is made if it is missing. */
    Shape rejects(Home home) {
        TableName table = home.lockTable().beside(RejectsTable.SCHEMA.holds());
        Grants.require(home, "SELECT, INSERT ON " + table.sql());
        Home.open(home.server(), table, RejectsTable.SCHEMA, wiring.settings().createTable());
        Shape shape = ShapeReader.read(home, loadable(home, table, LoadMode.APPEND), LoadMode.APPEND);
        Grants.require(home, shape, LoadMode.APPEND);
        if (!shape.obstacles().isEmpty()) {
            throw StoreException.refused(shape.obstacles().get(0) + ". Change that view, or drop it");
        }
        return shape;
    }

    private static Described loadable(Home home, TableName target, LoadMode mode) {
        Described table = Described.byName(home, target).orElseThrow(() -> missing(target));
        if (!table.canBeStaged() || (!table.keepsRows() && mode != LoadMode.APPEND)) {
            throw StoreException.refused(
                    "Table " + target + " is a " + table.engine()
                            + " table. A load needs a MergeTree table of any kind that is on one server alone, and so not Replicated, Shared or Distributed; or, to append, a Null table");
        }
        return table;
    }

    /** Something may have changed, so the next load looks afresh. */
    void forget(TableName target) {
        homes.remove(target);
        keepRejects.remove(target);
        shapes.keySet().removeIf(use -> use.target().equals(target));
    }

    @Override
    public void close() {
        threads.shutdown();
        connections.close();
    }
}
