package io.github.clickhouselock.load.shards;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.DistributedEngine;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.local.LocalStore;
import io.github.clickhouselock.load.model.OutOfReach;
import io.github.clickhouselock.load.replicas.Replicas;
import io.github.clickhouselock.load.replicas.ReplicatedStore;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.load.run.LoadStore;
import io.github.clickhouselock.load.run.SideBySide;
import io.github.clickhouselock.load.stage.CatalogStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.function.Supplier;

/** Matches the listed servers to a cluster's shards, and to the shards that a plan names. */
public final class ShardFinder {
    private final List<Server> servers;
    private final Replicas replicas;
    private final TableName lockTable;
    private final boolean mayCreate;

    /**
     * One server's local table.
     *
     * @param shard its path in Keeper, or else the server and the table, since {@code ON CLUSTER} gives tables one UUID everywhere
     */
    private record Local(Server server, String shard, TableName table) {
        boolean isReplicated() {
            return !shard.contains(".");
        }
    }

    private record Listed(Server server, Cluster cluster, Optional<Local> local, boolean hasTarget) {}

    private interface Question<T> {
        T ask(Server server);
    }

    public ShardFinder(List<Server> servers, Replicas replicas, TableName lockTable, boolean mayCreate) {
        this.servers = servers;
        this.replicas = replicas;
        this.lockTable = lockTable;
        this.mayCreate = mayCreate;
    }

    /** For an operator's command or a cleanup, which may need no shard. */
    public ShardedStore through(Server server) {
        return new ShardedStore(open(server), this, null);
    }

    /** For a load. {@code owner} has the table. */
    public ShardedStore forLoading(Server owner, TableName target) {
        Topology topology = find(open(owner).catalog(), target);
        return new ShardedStore(open(topology.sender()), this, topology);
    }

    private ReplicatedStore open(Server server) {
        // In a Replicated database, each shard would have a ledger of its own.
        LoadCatalog.requireDatabase(server, lockTable, List.of("Atomic"));
        return replicas.on(server);
    }

    /** Of the servers that answer. */
    private <T> Map<Server, T> answers(Question<T> question) {
        Map<Server, T> answers = new LinkedHashMap<>();
        SideBySide.map(servers, server -> {
                    try {
                        return Optional.of(Map.entry(server, question.ask(server)));
                    } catch (StoreException e) {
                        if (!e.retryable()) {
                            throw e;
                        }
                        return Optional.<Map.Entry<Server, T>>empty();
                    }
                })
                .forEach(answer -> answer.ifPresent(found -> answers.put(found.getKey(), found.getValue())));
        return answers;
    }

    Topology find(LoadCatalog owner, TableName target) {
        DistributedEngine engine = Described.byName(owner, target)
                .filter(Described::isDistributed)
                .map(table -> DistributedEngine.of(table.engineClause()))
                .orElseThrow(() -> LoadAttempt.altered(target));
        Cluster cluster = Cluster.read(owner.server(), engine.cluster());
        if (cluster.shards().isEmpty()) {
            throw StoreException.refused("Table " + target + " is over cluster " + Text.quote(cluster.name())
                    + ", which " + owner.server().describe() + " does not know");
        }
        if (cluster.shards().size() > 1 && !engine.hasKey()) {
            throw StoreException.refused(
                    "Table " + target + " has no sharding key, and so takes no rows. Give it one, such as rand()");
        }
        Map<Server, Listed> listed = answers(server -> new Listed(
                server,
                Cluster.read(server, engine.cluster()),
                local(server, engine.local()),
                !server.query("SELECT 1 " + target.catalogRow(), row -> true).isEmpty()));
        List<Local> homes = SideBySide.map(cluster.shards(), shard -> home(cluster, shard, listed, engine.local()));
        if (homes.stream().map(Local::shard).distinct().count() < homes.size()) {
            throw StoreException.refused(
                    "Several shards of cluster " + Text.quote(cluster.name()) + " have the same table " + engine.local()
                            + ". Give each its own, as with {shard} in its path in Keeper");
        }
        if (homes.stream().map(Local::isReplicated).distinct().count() > 1) {
            throw differs(engine.local());
        }
        Local sender = homes.stream()
                .filter(home -> requireNonNull(listed.get(home.server())).hasTarget())
                .findFirst()
                .orElseThrow(() -> StoreException.refused(
                        "Table " + target + " is missing on the servers of its shards. Create it on each"));
        if (listed.values().stream()
                .map(each -> each.cluster().shards())
                .anyMatch(shards -> !shards.isEmpty() && !shards.equals(cluster.shards()))) {
            throw StoreException.unavailable("The servers have different shards in cluster "
                    + Text.quote(cluster.name()) + ". Try again once each has the same remote_servers");
        }
        List<CatalogStore.Shard> shards = SideBySide.map(
                homes,
                home -> new CatalogStore.Shard(
                        home.shard(),
                        store(
                                home,
                                server -> !listed.containsKey(server)
                                        || requireNonNull(listed.get(server))
                                                .cluster()
                                                .hasThisServerIn(
                                                        cluster.shards().get(homes.indexOf(home))))));
        return new Topology(
                sender.server(),
                homes.stream()
                        .map(home -> requireNonNull(listed.get(home.server())).cluster())
                        .toList(),
                engine.local(),
                shards,
                shards.get(homes.indexOf(sender)).store());
    }

    static StoreException differs(TableName local) {
        return StoreException.refused("Table " + local
                + " differs between the shards in its engine, its columns or its keys. Make it the same on each");
    }

    private Local home(Cluster cluster, int shard, Map<Server, Listed> listed, TableName table) {
        List<Listed> members = listed.values().stream()
                .filter(each -> each.cluster().hasThisServerIn(shard))
                .toList();
        if (members.isEmpty()) {
            throw listed.size() < servers.size()
                    ? StoreException.unavailable("No server of " + cluster.describe(shard)
                            + " answers, so nothing was loaded. Start one, or add one to serverUrl")
                    : StoreException.refused("No server in serverUrl is of " + cluster.describe(shard)
                            + ". Add the HTTP address of each of those servers");
        }
        List<Local> tables = members.stream()
                .map(each -> each.local()
                        .orElseThrow(() -> StoreException.refused("Table " + table + " does not exist on "
                                + each.server().describe()
                                + ", or is hidden from this user. Create it on every server")))
                .toList();
        if (cluster.replicasOf(shard).size() > 1) {
            if (!tables.get(0).isReplicated()
                    || tables.stream().map(Local::shard).distinct().count() > 1) {
                throw StoreException.refused(
                        "The servers of " + cluster.describe(shard) + " each have a table " + table
                                + " of their own, and copies that the Distributed table makes cannot be kept exact. Make it one Replicated table, and set internal_replication to true");
            }
            if (!cluster.replicasOf(shard).get(0).copiesItself()) {
                throw StoreException.refused("The Distributed table would write to each replica of "
                        + cluster.describe(shard) + ". Set internal_replication to true in remote_servers");
            }
        }
        return best(tables);
    }

    private Local best(List<Local> replicasOfOne) {
        Server best = replicas.best(
                replicasOfOne.stream().map(Local::server).toList(),
                replicasOfOne.get(0).table());
        return replicasOfOne.stream()
                .filter(each -> each.server().equals(best))
                .findFirst()
                .orElseThrow();
    }

    private static Optional<Local> local(Server server, TableName table) {
        return server
                .query(
                        "SELECT if(startsWith(engine, 'Replicated'), (SELECT any(" + Described.PATH
                                + ") FROM system.replicas WHERE " + LoadCatalog.among("table", List.of(table))
                                + "), concat(toString(serverUUID()), '.', left(toString(uuid), 8))) "
                                + table.catalogRow(),
                        row -> new Local(server, row.getString(1), table))
                .stream()
                .findFirst();
    }

    private CatalogStore store(Local home, Predicate<Server> mayBeOfShard) {
        // Also a single server needs the cluster's tables, to check the lock and to find what is left over.
        open(home.server());
        return home.isReplicated()
                ? replicas.ofShard(
                                home.shard(),
                                servers.stream().filter(mayBeOfShard).toList())
                        .on(home.server())
                : new LocalStore(
                        LoadCatalog.open(home.server(), lockTable, mayCreate).ofShard(home.shard()), mayCreate);
    }

    /** It asks no cluster's configuration, which may have changed since the commit. */
    List<Supplier<LoadStore>> byIds(List<String> shards) {
        Map<Server, List<Local>> found = answers(server -> server.query(
                "SELECT " + Described.PATH + " AS shard, database, table FROM system.replicas WHERE shard IN "
                        + Sql.literals(shards) + " UNION ALL SELECT arrayJoin("
                        + shards.stream().map(Sql::literal).toList()
                        + ") AS shard, '', '' WHERE startsWith(shard, toString(serverUUID()))",
                row -> new Local(server, row.getString(1), new TableName(row.getString(2), row.getString(3)))));
        return shards.stream()
                .<Supplier<LoadStore>>map(shard -> () -> {
                    List<Local> tables = found.values().stream()
                            .flatMap(List::stream)
                            .filter(each -> each.shard().equals(shard))
                            .toList();
                    if (tables.isEmpty()) {
                        throw new OutOfReach(
                                "no server that answers has its table. Start one, or run cleanup with it in the URL");
                    }
                    return store(
                            best(tables),
                            server -> !found.containsKey(server)
                                    || tables.stream()
                                            .anyMatch(each -> each.server().equals(server)));
                })
                .toList();
    }
}
