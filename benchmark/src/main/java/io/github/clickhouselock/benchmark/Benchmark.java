package io.github.clickhouselock.benchmark;

import io.github.clickhouselock.testkit.LocalClickHouse;
import io.github.clickhouselock.testkit.LocalCluster;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.apache.curator.test.InstanceSpec;
import org.apache.curator.test.TestingServer;

/** Arguments: PostgreSQL's JDBC URL, then the parts to run. {@code -Donly}, {@code -Drounds}, {@code -Dseconds} and {@code -DwarmUp} narrow it. */
public final class Benchmark {
    private static final int ROUNDS = Integer.getInteger("rounds", 3);
    private static final Duration LENGTH = Duration.ofSeconds(Integer.getInteger("seconds", 4));
    private static final Duration WARM_UP = Duration.ofSeconds(Integer.getInteger("warmUp", 10));
    private static final String ONLY = System.getProperty("only", ".*");

    private Benchmark() {}

    public static void main(String[] args) throws Exception {
        List<String> parts = List.of(args).subList(1, args.length);
        List<String> known = Stream.concat(
                        Work.ALL.stream().map(Work::id), Stream.of("keys", "distant", "idle", "many", "aged"))
                .toList();
        if (!known.containsAll(parts)) {
            System.err.println("The parts are " + String.join(" ", known) + " slots loads replicas");
            System.exit(2);
        }
        InstanceSpec loopback = new InstanceSpec(
                null, -1, -1, -1, true, -1, -1, 200, Map.of("clientPortAddress", "127.0.0.1"), "127.0.0.1");
        try (LocalCluster cluster = LocalCluster.start();
                TestingServer zooKeeper = new TestingServer(loopback, true)) {
            LocalClickHouse server = cluster.server(0);
            String database = cluster.createDatabase();
            String url = server.serverUrl(database);
            List<Contender> contenders = List.of(
                    new CamelLock("queue", url),
                    new CamelLock("keeper", url),
                    new CamelLock("classic", url),
                    Peers.curator(zooKeeper.getConnectString()),
                    Peers.jdbcLockRegistry(args[0]),
                    Peers.shedLock(args[0]),
                    new BareStatements("queue", server.url(), database),
                    new BareStatements("keeper", server.url(), database));
            Report report = new Report();
            for (Work work : Work.ALL) {
                if (parts.isEmpty() || parts.contains(work.id())) {
                    compare(
                            work,
                            contenders.stream()
                                    .filter(contender -> contender.name().matches(ONLY))
                                    .filter(contender -> contender.runs(work))
                                    .toList(),
                            report);
                }
            }
            if (parts.isEmpty() || parts.contains("keys")) {
                // The figures of this part are ratios, so it always runs all of its contenders.
                Keys keys = new Keys(server, database, args[0]);
                System.out.println(keys.fill(WARM_UP));
                compare(Keys.WORK, keys.contenders(), report);
                System.out.println(Keys.ratios(report));
            }
            System.out.println(report.table());
            Files.writeString(Path.of("target", "performance.svg"), report.chart());
            for (String protocol : Stream.of("queue", "keeper")
                    .filter(name -> name.matches(ONLY))
                    .toList()) {
                if (parts.isEmpty() || parts.contains("distant")) {
                    new DistantClient(server, database, protocol).measure();
                }
                if (parts.isEmpty() || parts.contains("idle")) {
                    IdleWaiters.measure(server, database, protocol);
                }
                Scale scale = new Scale(server, database, protocol);
                if (parts.isEmpty() || parts.contains("many")) {
                    scale.holdMany();
                }
                if (parts.isEmpty() || parts.contains("aged")) {
                    scale.age(100_000, protocol.equals("queue") ? 1_000_000 : 50_000);
                }
            }
        }
        System.exit(0);
    }

    /** Each round runs every contender in turn, so that drift in the machine hits them alike. Round 0 only warms up. */
    private static void compare(Work work, List<Contender> contenders, Report report) throws Exception {
        for (int round = work.holdMillis() == 0 ? 0 : 1; round <= ROUNDS; round++) {
            for (Contender contender : contenders) {
                // Classic's pace is set by its one-second pauses, so one longer run says it all.
                boolean slow = contender.name().equals("classic");
                if (!slow || round == 1) {
                    Run run = run(work, contender, round == 0 ? WARM_UP : LENGTH.multipliedBy(slow ? 2 : 1));
                    System.err.printf(
                            "%s, round %d, %s: %.1f/s%n", work.id(), round, contender.name(), run.perSecond());
                    if (round > 0) {
                        report.add(work, contender.name(), run);
                    }
                }
            }
        }
    }

    private static Run run(Work work, Contender contender, Duration length) throws Exception {
        List<Contender.Client> clients = new ArrayList<>();
        try {
            for (int i = 0; i < work.clients(); i++) {
                clients.add(contender.connect(work));
            }
            Run run = new Run(work, Duration.ofMillis(work.clients() > 5 ? 2500 : 1000), length);
            Run.inParallel(clients.stream()
                    .<Callable<Void>>map(client -> () -> {
                        client.drive(work.inFlight(), run);
                        return null;
                    })
                    .toList());
            return run;
        } finally {
            Run.inParallel(clients.stream()
                    .<Callable<Void>>map(client -> () -> {
                        client.close();
                        return null;
                    })
                    .toList());
        }
    }
}
