package io.github.clickhouselock.faults;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** A run's own ClickHouse or cluster, since it kills them, and the faults that hit them. */
final class Servers implements AutoCloseable {
    final List<LocalClickHouse> all;
    final String database;

    /** As in the plan. */
    final String loadsReplicasIn;

    private final Protocol protocol;
    private final boolean onReplicas;
    /** Also the replica that no worker uses, where the other alone grants. */
    private final List<LocalClickHouse> started;
    /** Only under keeper, or on replicas. */
    final Ensemble ensemble;

    Servers(Protocol protocol) throws Exception {
        this(protocol, false, null);
    }

    Servers(Protocol protocol, boolean onReplicas, String loadsReplicasIn) throws Exception {
        this.loadsReplicasIn = loadsReplicasIn;
        this.protocol = protocol;
        this.onReplicas = onReplicas;
        boolean isKeeper = protocol == Protocol.KEEPER;
        ensemble = isKeeper || onReplicas ? new Ensemble() : null;
        if (onReplicas) {
            started = replicas(isKeeper ? ensemble.config() : ensemble.zooKeeperSection(), isSharded() ? 2 : 1);
        } else {
            started = isKeeper
                    ? List.of(LocalClickHouse.start(ensemble.config()), LocalClickHouse.start(ensemble.config()))
                    : List.of(LocalClickHouse.start());
        }
        all = isKeeper ? started : started.subList(0, 1);
        database = "faults_" + UUID.randomUUID().toString().replace("-", "");
        String engine =
                "Replicated".equals(loadsReplicasIn) ? "Replicated('/database', '{shard}', '{replica}')" : "Atomic";
        started.forEach(server -> server.query("CREATE DATABASE " + database + " ENGINE = " + engine));
    }

    boolean isSharded() {
        return Plan.SHARDS.equals(loadsReplicasIn);
    }

    /** Two of each shard. */
    private static List<LocalClickHouse> replicas(String config, int shards) {
        List<Integer> ports = IntStream.range(0, 2 * shards)
                .mapToObj(i -> Ensemble.freePort())
                .toList();
        String cluster = IntStream.range(0, shards)
                .mapToObj(shard -> ports.subList(2 * shard, 2 * shard + 2).stream()
                        .map(port -> "<replica><host>127.0.0.1</host><port>" + port + "</port></replica>")
                        .collect(Collectors.joining(
                                "", "<shard><internal_replication>true</internal_replication>", "</shard>")))
                .collect(Collectors.joining("", "<remote_servers><main>", "</main></remote_servers>"));
        return ports.stream()
                .map(port -> LocalClickHouse.startProgram(
                        config + cluster + "<tcp_port>" + port + "</tcp_port><macros><shard>"
                                + (1 + ports.indexOf(port) / 2) + "</shard><replica>r" + port + "</replica></macros>"))
                .toList();
    }

    void createTable() {
        MutationWorkload.createTable(all.get(0), database);
        // On replicas the workers find nothing, and make the choice among themselves.
        if (!onReplicas) {
            for (LocalClickHouse server : all) {
                try (LockClient client = client(server)) {
                    client.check();
                }
            }
        }
    }

    /** The live claims that remain once those of dead processes have had time to run out. */
    List<String> leftovers() throws InterruptedException {
        try (LockClient client = client(all.get(0))) {
            Supplier<List<String>> live = () -> client.list("*").stream()
                    .filter(claim -> claim.state() != LockInfo.State.STALE)
                    .map(LockInfo::toString)
                    .toList();
            return Patience.until(Duration.ofSeconds(10), () -> live.get().isEmpty()) ? List.of() : live.get();
        }
    }

    /** What the counter's next holder reads. */
    long counter() throws InterruptedException {
        try (LockClient client = client(all.get(0));
                Lease lease = client.acquire(LockRequest.of(CounterWorkload.LOCK))) {
            return CounterWorkload.parse(lease.readState());
        }
    }

    /** Read from the table, because the repository does not tell a finished key from a busy one. */
    Set<String> markedKeys() {
        String name = all.size() > 1 ? "arrayJoin(marks).1" : "name";
        return Set.copyOf(
                query("SELECT extract(" + name + ", '" + KeyWorkload.PREFIX + ".*') FROM " + table() + "_keys")
                        .lines()
                        .toList());
    }

    void restart(int choice) {
        all.get(choice % all.size()).restart();
    }

    /** Says whether a statement was turned away. */
    boolean overload(int choice, int millis, List<Worker> workers) throws InterruptedException {
        String victim = all.get(choice % all.size()).url();
        AtomicBoolean hit = new AtomicBoolean();
        workers.forEach(worker -> worker.overload(url -> {
            hit.compareAndSet(false, url.equals(victim));
            return url.equals(victim);
        }));
        Thread.sleep(millis);
        workers.forEach(worker -> worker.overload(url -> false));
        return hit.get();
    }

    /** Says whether an insert was refused. */
    boolean stopMerges(int millis) throws InterruptedException {
        long before = refusedInserts();
        List<String> tables = tables();
        for (String table : tables) {
            query("SYSTEM STOP MERGES " + table);
            query("ALTER TABLE " + table + " MODIFY SETTING parts_to_throw_insert = " + (activeParts(table) + 2));
        }
        boolean refused = Patience.until(Duration.ofSeconds(3), () -> refusedInserts() > before);
        Thread.sleep(millis);
        for (String table : tables) {
            query("ALTER TABLE " + table + " RESET SETTING parts_to_throw_insert");
            query("SYSTEM START MERGES " + table);
        }
        return refused;
    }

    /** Says whether a merge ran. */
    boolean forceMerges(int millis) throws InterruptedException {
        boolean merged = false;
        List<String> besideLockTable =
                tables().stream().filter(table -> !table.equals(table())).toList();
        for (int i = 0; i < millis / 250; i++) {
            besideLockTable.forEach(table -> query("OPTIMIZE TABLE " + table + " FINAL"));
            try {
                query("OPTIMIZE TABLE " + table() + " FINAL SETTINGS optimize_throw_if_noop = 1");
                merged = true;
            } catch (IllegalStateException e) {
                if (!e.getMessage().contains("CANNOT_ASSIGN_OPTIMIZE")) {
                    throw e;
                }
            }
            Thread.sleep(200);
        }
        return merged;
    }

    private long refusedInserts() {
        return Long.parseLong(query("SELECT sum(value) FROM system.errors WHERE name = 'TOO_MANY_PARTS'"));
    }

    private long activeParts(String table) {
        return Long.parseLong(
                query("SELECT count() FROM system.parts WHERE active AND database || '.' || table = '" + table + "'"));
    }

    // Not a load's own tables, which come and go.
    private List<String> tables() {
        return query(
                        "SELECT name FROM system.tables WHERE database = '" + database
                                + "' AND engine NOT IN ('MaterializedView', 'Distributed', 'ReplicatedMergeTree') AND position(name, '_load_') = 0")
                .lines()
                .map(table -> database + "." + table)
                .toList();
    }

    String query(String sql) {
        return all.get(0).query(sql);
    }

    private String table() {
        return database + ".camel_lock";
    }

    LockClient client(LocalClickHouse server) {
        return LockClient.builder()
                .serverUrl(server.serverUrl(database))
                .protocol(onReplicas ? null : protocol)
                .build();
    }

    @Override
    public void close() throws IOException {
        started.forEach(LocalClickHouse::close);
        if (ensemble != null) {
            ensemble.close();
        }
    }
}
