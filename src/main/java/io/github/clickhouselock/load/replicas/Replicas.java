package io.github.clickhouselock.load.replicas;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.catalog.Described;
import io.github.clickhouselock.load.catalog.LoadCatalog;
import io.github.clickhouselock.load.catalog.Polling;
import io.github.clickhouselock.load.model.TableRef;
import io.github.clickhouselock.load.run.LoadAttempt;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.Sql;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The servers that a client names, as replicas of its targets. Thread-safe. */
public final class Replicas {
    private static final Logger LOG = LoggerFactory.getLogger(LoadAttempt.LOGGER);
    /** Longer than a dead replica stays active in Keeper, which is 30 s by default. */
    private static final Duration LONGEST_SILENCE = Duration.ofSeconds(45);

    private static final String QUORUM_MILLIS = "10000";

    private final List<Server> servers;
    private final TableName lockTable;
    private final boolean mayCreate;
    private final Map<Server, ReplicatedStore> stores = new ConcurrentHashMap<>();
    private final Map<Place, String> names;
    private final Function<Server, LoadCatalog> catalogs;

    private record Place(Server server, TableRef table) {}

    /** Another server that has a replica of a table, under this name in Keeper. */
    record Peer(Server server, String name) {}

    /** The names of a table's replicas that have a session in Keeper. */
    record Active(String own, List<String> others) {
        boolean hasOthers() {
            return !others.isEmpty();
        }
    }

    /** How far a peer is with something that it must fetch. */
    enum Copy {
        HAS_IT,
        IS_FETCHING,
        LACKS_IT
    }

    public Replicas(List<Server> servers, TableName lockTable, boolean mayCreate) {
        this.servers = servers;
        this.lockTable = lockTable;
        this.mayCreate = mayCreate;
        names = new ConcurrentHashMap<>();
        catalogs = server -> {
            LoadCatalog catalog = ClusterTables.open(server, lockTable, mayCreate);
            names.keySet().removeIf(place -> place.server().equals(server));
            return catalog;
        };
    }

    private Replicas(Replicas all, String shard, List<Server> servers) {
        this.servers = servers;
        lockTable = all.lockTable;
        mayCreate = all.mayCreate;
        names = all.names;
        catalogs = server -> all.on(server).catalog().ofShard(shard);
    }

    /** Some of them, whose stores have this shard's shares. */
    public Replicas ofShard(String shard, List<Server> some) {
        return new Replicas(this, shard, some);
    }

    /** The first call has the server join the cluster's tables. */
    public ReplicatedStore on(Server server) {
        ReplicatedStore store = stores.get(server);
        if (store == null) {
            store = new ReplicatedStore(catalogs.apply(server), server, this, mayCreate);
            stores.put(server, store);
        }
        return store;
    }

    /** An address may now lead to another server. Its replica's name is kept until it answers, so that it is still waited for. */
    public void lookAfresh() {
        stores.clear();
    }

    /** Of these, which all have the table, the one that is least behind. */
    public Server best(List<Server> owners, TableName target) {
        if (owners.size() == 1) {
            return owners.get(0);
        }
        record State(Server server, String path, long backlog) {}
        List<State> states = new ArrayList<>();
        for (Server server : owners) {
            quietly(() -> states.addAll(server.query(
                    "SELECT anyIf(" + Described.PATH + ", table = " + Sql.literal(target.table())
                            + "), toInt64(sum(queue_size - merges_in_queue - part_mutations_in_queue + 1000000000 * is_readonly)) FROM system.replicas WHERE "
                            + LoadCatalog.among(
                                    "table",
                                    List.of(
                                            target,
                                            ClusterTables.ledgerOf(lockTable).name())),
                    row -> new State(server, row.getString(1), row.getLong(2)))));
        }
        if (states.stream()
                        .map(State::path)
                        .filter(path -> !path.isEmpty())
                        .distinct()
                        .count()
                > 1) {
            throw StoreException.refused(
                    "The servers in serverUrl have different tables " + target
                            + ", as shards do, and not replicas of one. Load their Distributed table, or name only the replicas of one shard");
        }
        return states.stream()
                .min(Comparator.comparingLong(State::backlog))
                .map(State::server)
                .orElse(owners.get(0));
    }

    static Active active(LoadCatalog replica, TableName table) {
        List<String> names = replica.server()
                .query(
                        "SELECT arrayJoin(arrayPushFront(arrayFilter(name -> name != replica_name AND replica_is_active[name], mapKeys(replica_is_active)), replica_name))"
                                + " FROM system.replicas WHERE " + LoadCatalog.among("table", List.of(table))
                                + " AND NOT is_readonly AND zookeeper_exception = '' AND " + replica.isThisServer(),
                        row -> row.getString(1));
        if (names.isEmpty()) {
            throw readOnly(replica, table);
        }
        return new Active(names.get(0), names.subList(1, names.size()));
    }

    /** False once an operator has dropped that replica. */
    static boolean has(LoadCatalog replica, TableName table, String name) {
        return replica.server()
                .query(
                        "SELECT 1 FROM system.replicas WHERE " + LoadCatalog.among("table", List.of(table))
                                + " AND zookeeper_exception = '' AND NOT mapContains(replica_is_active, "
                                + Sql.literal(name) + ")",
                        row -> true)
                .isEmpty();
    }

    static StoreException readOnly(LoadCatalog replica, TableName table) {
        return StoreException.unavailable("Table " + table + " is read-only on "
                + replica.server().describe() + ", as when that has lost Keeper; see system.replicas");
    }

    static Map<String, String> quorumIf(boolean twoAreUp) {
        return twoAreUp
                ? Map.of("insert_quorum", "2", "insert_quorum_parallel", "1", "insert_quorum_timeout", QUORUM_MILLIS)
                : Map.of();
    }

    /** The other listed servers that have one of these replicas of the table. One that cannot be reached counts only if it once could. */
    List<Peer> peers(Server home, TableRef table, Active active) {
        List<Server> others =
                servers.stream().filter(server -> !server.equals(home)).toList();
        List<Peer> peers = new ArrayList<>();
        for (boolean asks : List.of(false, true)) {
            for (Server server : others) {
                Place place = new Place(server, table);
                // A server that hangs is asked only while a replica that is up is unaccounted for.
                if (asks
                        && !names.containsKey(place)
                        && peers.size() < active.others().size()) {
                    quietly(() -> nameOn(server, table).forEach(name -> names.put(place, name)));
                }
                String name = names.getOrDefault(place, "");
                if (active.others().contains(name)
                        && peers.stream().noneMatch(peer -> peer.name().equals(name))) {
                    peers.add(new Peer(server, name));
                }
            }
        }
        return peers;
    }

    private static List<String> nameOn(Server server, TableRef table) {
        return server.query(
                "SELECT replica_name FROM system.replicas WHERE " + Described.PATH + " = "
                        + Sql.literal(table.identity()),
                row -> row.getString(1));
    }

    /**
     * Asks each peer that is up, until one has it or none is up any more.
     *
     * @return false if no peer has it, because none is up
     */
    boolean awaitOne(Supplier<List<Peer>> up, String what, Function<ReplicatedStore, Copy> question)
            throws InterruptedException {
        Set<Copy> answers = EnumSet.noneOf(Copy.class);
        AtomicBoolean isAlone = new AtomicBoolean();
        BooleanSupplier ask = () -> {
            List<Peer> peers = up.get();
            isAlone.set(peers.isEmpty());
            answers.remove(Copy.IS_FETCHING);
            peers.forEach(peer -> quietly(() -> answers.add(question.apply(on(peer.server())))));
            return isAlone.get() || answers.contains(Copy.HAS_IT);
        };
        while (!Polling.within(LONGEST_SILENCE, ask)) {
            if (!answers.contains(Copy.IS_FETCHING)) {
                throw StoreException.unavailable(
                        "A second replica is up, but none has fetched " + what + " in " + Text.of(LONGEST_SILENCE)
                                + ". See system.replication_queue there, and check that this node can reach it");
            }
        }
        return !isAlone.get();
    }

    /** For a replica that may be down. One that refuses, as for a missing grant, fails the caller. */
    static void quietly(Runnable request) {
        try {
            request.run();
        } catch (StoreException e) {
            if (!e.retryable()) {
                throw e;
            }
            LOG.debug("A replica did not answer", e);
        }
    }

    List<Server> servers() {
        return servers;
    }
}
