package io.github.clickhouselock.load;

import static io.github.clickhouselock.support.Warehouse.events;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.SharedCluster;
import io.github.clickhouselock.testkit.LocalClickHouse;
import io.github.clickhouselock.testkit.ReplicatedCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.zookeeper.ZooKeeper;

/** A new database on three replicas, with the table {@code events} and a view that counts its rows. */
class ReplicaFixture implements AutoCloseable {
    static final String NO_WINDOW = "replicated_deduplication_window = 0, replicated_deduplication_window_seconds = 0";
    static final LoadRequest EVENTS = LoadRequest.into("events").withTimeout(Duration.ofMinutes(1));

    private static final Pattern ENGINE = Pattern.compile("Replicated(\\w*)MergeTree(?:\\((.*?)\\))?");

    final ReplicatedCluster cluster;
    final LocalClickHouse a;
    final LocalClickHouse b;
    final LocalClickHouse c;
    final Fixture db;
    private final boolean inReplicatedDatabase;
    private final Set<LocalClickHouse> down = new HashSet<>();

    /** A loader, and its locks. */
    record Node(LockClient client, Loader loader) {
        LoadResult append(String name, int from, int to) throws InterruptedException {
            return load(EVENTS, LoadFixture.csv(name, events(from, to)));
        }

        LoadResult load(LoadRequest request, LoadBody body) throws InterruptedException {
            return loader.load(request, body);
        }
    }

    ReplicaFixture(boolean inReplicatedDatabase) {
        this(SharedCluster.threeReplicas(), inReplicatedDatabase);
    }

    ReplicaFixture(ReplicatedCluster cluster, boolean inReplicatedDatabase) {
        this.cluster = cluster;
        a = cluster.server(0);
        b = cluster.server(1);
        c = cluster.server(2);
        this.inReplicatedDatabase = inReplicatedDatabase;
        db = SharedCluster.fixture(cluster, inReplicatedDatabase);
    }

    /** With these settings of its tables. */
    ReplicaFixture withEvents(boolean hasView, String settings) {
        String tail = settings.isEmpty() ? "" : " SETTINGS " + settings;
        create(
                "CREATE TABLE {d}.events (n UInt32, day Date, kind String) ENGINE = ReplicatedMergeTree PARTITION BY toYYYYMM(day) ORDER BY n"
                        + tail);
        if (hasView) {
            create("CREATE TABLE {d}.total (k UInt8, c UInt64) ENGINE = ReplicatedSummingMergeTree ORDER BY k" + tail);
            create("CREATE MATERIALIZED VIEW {d}.counts TO {d}.total AS SELECT 1 AS k, count() AS c FROM {d}.events");
        }
        return this;
    }

    /** On every replica. A replicated engine is written without its path. */
    void create(String ddl) {
        (inReplicatedDatabase ? List.of(a) : cluster.servers()).forEach(server -> createOn(server, ddl));
    }

    void createOn(LocalClickHouse server, String ddl) {
        sql(
                server,
                inReplicatedDatabase
                        ? ddl
                        : ENGINE.matcher(ddl)
                                .replaceAll(engine ->
                                        "Replicated$1MergeTree('/tables/{database}/{table}/{shard}', '{replica}'"
                                                + (engine.group(2) == null ? ")" : ", $2)")));
    }

    String sql(LocalClickHouse server, String statement) {
        return server.query(statement.replace("{d}", db.database));
    }

    Node node(String owner, String... urls) {
        String url = Stream.of(urls)
                .map(each -> each.substring("http://".length()))
                .collect(Collectors.joining(",", "http://", ""));
        // A frozen replica is given up sooner than by default.
        LockClient client = db.closing(db.builder(url)
                .owner(owner)
                .requestTimeout(Duration.ofSeconds(5))
                .build());
        return new Node(client, db.closing(new Loader(client)));
    }

    Node operator() {
        return nodeOfAll("operator");
    }

    Node nodeOfAll(String owner) {
        return node(owner, cluster.servers().stream().map(LocalClickHouse::url).toArray(String[]::new));
    }

    FaultProxy proxy(LocalClickHouse server) {
        FaultProxy proxy = db.proxy();
        proxy.target(server.url());
        return proxy;
    }

    /** Its replica is then never found to be further behind than another, so a node that names it first loads through it. */
    static void prefer(FaultProxy replica) {
        replica.rewrite(sql -> sql.replace("toInt64(sum(queue_size", "toInt64(0 * sum(queue_size"));
    }

    /** As if the leases of a node had run out. */
    static void expireLocksOf(String owner, Node by) {
        untilItWorks(() -> {
            by.client().list("*").stream()
                    .filter(claim -> claim.owner().equals(owner))
                    .forEach(claim -> by.client().forceRelease(claim.name()));
            return true;
        });
    }

    /** As a route does while a replica or Keeper is away. */
    static <T> T untilItWorks(Callable<T> work) {
        return await().atMost(Duration.ofMinutes(1))
                .pollInSameThread()
                .ignoreExceptionsMatching(
                        failure -> (failure instanceof LockStoreException store && store.isRetryable())
                                || (failure instanceof LoadInDoubtException
                                        && failure.getMessage().contains("will finish it")))
                .until(work, result -> true);
    }

    boolean isDown(LocalClickHouse server) {
        return down.contains(server);
    }

    void kill(LocalClickHouse server) {
        down.add(server);
        server.kill();
    }

    /** Returns once its tables can be written again. */
    void restart(LocalClickHouse server) {
        server.restart();
        down.remove(server);
        awaitWritable();
    }

    void awaitWritable() {
        await().atMost(Duration.ofMinutes(1))
                .ignoreExceptions()
                .until(() -> up().allMatch(server -> sql(
                                server,
                                "SELECT count() > 0 AND countIf(is_readonly OR zookeeper_exception != '') = 0 FROM system.replicas WHERE database = '{d}' AND position(table, '_load_') = 0")
                        .equals("1")));
    }

    Stream<LocalClickHouse> up() {
        return cluster.servers().stream().filter(server -> !down.contains(server));
    }

    List<Integer> numbers(LocalClickHouse server) {
        return sql(server, "SELECT n FROM {d}.events ORDER BY n")
                .lines()
                .map(Integer::valueOf)
                .toList();
    }

    /** On each replica that is up, once it has caught up. */
    void assertRows(String where, List<Integer> expected, boolean hasView) {
        up().forEach(server -> {
            sql(server, "SYSTEM SYNC REPLICA {d}.events LIGHTWEIGHT");
            assertThat(numbers(server)).as(where).containsExactlyInAnyOrderElementsOf(expected);
            if (hasView) {
                sql(server, "SYSTEM SYNC REPLICA {d}.total LIGHTWEIGHT");
                assertThat(sql(server, "SELECT sum(c) FROM {d}.total"))
                        .as(where)
                        .isEqualTo("" + expected.size());
            }
        });
    }

    /** Tables on any replica that is up, and heads. */
    List<String> leftovers() {
        Stream<String> tables = up().flatMap(server -> sql(
                        server,
                        "SELECT name FROM system.tables WHERE database = '{d}' AND position(name, '_load_') > 0")
                .lines());
        Stream<String> heads = up().filter(
                        server -> sql(server, "EXISTS {d}.camel_lock_commits").equals("1"))
                .limit(1)
                .flatMap(server -> sql(server, "SELECT key FROM {d}.camel_lock_commits WHERE manifest != ''")
                        .lines());
        return Stream.concat(tables, heads).toList();
    }

    void assertNothingIsLeft(String where) {
        // A replicated database brings a DROP to the other replicas a little later.
        await().untilAsserted(() -> assertThat(leftovers()).as(where).isEmpty());
    }

    /** The paths in Keeper of this database's staging tables, in an {@code Atomic} database. */
    List<String> stagingPaths() throws Exception {
        try (ZooKeeper keeper = keeper()) {
            return keeper.getChildren("/clickhouse-lock-loads", false).stream()
                    .filter(name -> name.startsWith(db.database + ".camel_lock_load_"))
                    .toList();
        }
    }

    /** A count that rises with each transaction of Keeper. Asking adds three. */
    long keeperWrites() throws Exception {
        try (ZooKeeper keeper = keeper()) {
            return keeper.setData("/", new byte[0], -1).getMzxid();
        }
    }

    private ZooKeeper keeper() throws IOException {
        String config = Files.readString(Path.of(a.query("SELECT path FROM system.disks WHERE name = 'default'"))
                .resolveSibling("config.xml"));
        String port = Pattern.compile("<zookeeper>.*?<port>(\\d+)", Pattern.DOTALL)
                .matcher(config)
                .results()
                .findFirst()
                .orElseThrow()
                .group(1);
        return new ZooKeeper("127.0.0.1:" + port, 10_000, event -> {});
    }

    @Override
    public void close() {
        List.copyOf(down).forEach(this::restart);
        db.end();
    }
}
