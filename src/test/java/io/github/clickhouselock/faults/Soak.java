package io.github.clickhouselock.faults;

import io.github.clickhouselock.Protocol;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.stream.Stream;

/** The program behind {@code bin/soak}. */
public final class Soak {
    private Soak() {}

    public static void main(String[] args) throws Exception {
        List<Plan> plans;
        try {
            plans = switch (args.length > 0 ? args[0] : "") {
                case "loads" -> loadPlans(args);
                case "replicated-loads" -> replicatedLoadPlans(args);
                case "sharded-loads" -> shardedLoadPlans(args);
                case "replicas" -> replicaPlans(args);
                default -> plans(args);
            };
        } catch (IllegalArgumentException e) {
            System.err.println(e.getMessage());
            System.err.println("Usage: bin/soak [all|queue|keeper|classic] [seed] [acquisitions] [faults]");
            System.err.println("       bin/soak loads [all|queue|keeper] [seed] [loads] [faults]");
            System.err.println("       bin/soak replicas [all|queue|keeper] [seed] [acquisitions] [faults]");
            System.err.println("       bin/soak replicated-loads [all|Atomic|Replicated] [seed] [loads] [faults]");
            System.err.println("       bin/soak sharded-loads [seed] [loads] [faults]");
            System.exit(2);
            return;
        }
        boolean passed = true;
        for (Plan plan : plans) {
            if (plan.loads()) {
                LoadReport report = LoadRun.of(plan);
                System.out.println(report.summary());
                passed &= report.reachedTargets() && report.violations().isEmpty();
                continue;
            }
            Report report = Run.of(plan);
            System.out.println(report.summary());
            passed &= plan.protocol() == Protocol.CLASSIC
                    || (report.reachedTargets()
                            && report.findings().violations().isEmpty());
        }
        System.exit(passed ? 0 : 1);
    }

    private static List<Plan> replicaPlans(String[] args) {
        List<Plan> plans = plans(Arrays.copyOfRange(args, 1, args.length)).stream()
                .filter(plan -> !plan.isClassic())
                .map(Plan::onNewReplicas)
                .toList();
        if (plans.isEmpty()) {
            throw new IllegalArgumentException("replicas choose queue or keeper");
        }
        return plans;
    }

    private static List<Plan> replicatedLoadPlans(String[] args) {
        List<String> engines = Stream.of("Atomic", "Replicated")
                .filter(engine -> args.length == 1 || args[1].equals("all") || args[1].equalsIgnoreCase(engine))
                .toList();
        if (engines.isEmpty()) {
            throw new IllegalArgumentException("the database is Atomic or Replicated");
        }
        long seed = args.length > 2 ? Long.parseLong(args[2]) : new Random().nextInt(1_000_000);
        Plan plan = Plan.ofLoads(
                Protocol.KEEPER,
                seed,
                args.length > 3 ? Integer.parseInt(args[3]) : 1_000,
                args.length > 4 ? Integer.parseInt(args[4]) : 100);
        return engines.stream().map(plan::intoReplicatedTables).toList();
    }

    private static List<Plan> shardedLoadPlans(String[] args) {
        long seed = args.length > 1 ? Long.parseLong(args[1]) : new Random().nextInt(1_000_000);
        return List.of(Plan.ofLoads(
                        Protocol.KEEPER,
                        seed,
                        args.length > 2 ? Integer.parseInt(args[2]) : 300,
                        args.length > 3 ? Integer.parseInt(args[3]) : 40)
                .intoReplicatedTables(Plan.SHARDS));
    }

    private static List<Plan> loadPlans(String[] args) {
        List<Protocol> protocols = args.length == 1 || args[1].equals("all")
                ? List.of(Protocol.QUEUE, Protocol.KEEPER)
                : List.of(Protocol.valueOf(args[1].toUpperCase(Locale.ROOT)));
        long seed = args.length > 2 ? Long.parseLong(args[2]) : new Random().nextInt(1_000_000);
        int loads = args.length > 3 ? Integer.parseInt(args[3]) : 2_000;
        int faults = args.length > 4 ? Integer.parseInt(args[4]) : 200;
        if (loads < 1 || faults < 0 || !List.of(Protocol.QUEUE, Protocol.KEEPER).containsAll(protocols)) {
            throw new IllegalArgumentException(
                    "loads need queue or keeper and must be at least 1, and faults at least 0");
        }
        return protocols.stream()
                .map(protocol -> Plan.ofLoads(protocol, seed, loads, faults))
                .toList();
    }

    private static List<Plan> plans(String[] args) {
        List<Protocol> protocols = args.length == 0 || args[0].equals("all")
                ? List.of(Protocol.QUEUE, Protocol.KEEPER, Protocol.CLASSIC)
                : List.of(Protocol.valueOf(args[0].toUpperCase(Locale.ROOT)));
        long seed = args.length > 1 ? Long.parseLong(args[1]) : new Random().nextInt(1_000_000);
        int acquisitions = args.length > 2 ? Integer.parseInt(args[2]) : 20_000;
        // Classic has no handoffs and pauses between looks, so by default it gets a twentieth.
        int underClassic = args.length > 2 ? acquisitions : acquisitions / 20;
        int faults = args.length > 3 ? Integer.parseInt(args[3]) : 200;
        if (acquisitions < 1 || faults < 0) {
            throw new IllegalArgumentException("acquisitions must be at least 1, and faults at least 0");
        }
        return protocols.stream()
                .map(protocol ->
                        Plan.of(protocol, seed, protocol == Protocol.CLASSIC ? underClassic : acquisitions, faults))
                .toList();
    }
}
