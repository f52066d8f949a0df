package io.github.clickhouselock.faults;

import io.github.clickhouselock.Protocol;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.function.BinaryOperator;

/**
 * What a run is to reach. The seed fixes the order, victims and lengths of the faults, but not the machine's timing.
 *
 * @param acquisitions or, in a plan of loads, files
 * @param kinds the faults to deal from
 * @param sabotage rewrites a worker's SQL, given its owner name, to take a rule out of the protocol
 * @param loads whether the workers load files, in place of every other workload
 * @param onReplicas whether it runs on two replicas with no protocol set, which are set up to choose {@code protocol}
 * @param loadsReplicasIn the engine of the database in which a plan of loads has replicated tables, or {@link #SHARDS}; otherwise null
 */
record Plan(
        Protocol protocol,
        long seed,
        int acquisitions,
        int faults,
        int names,
        List<Fault> kinds,
        BinaryOperator<String> sabotage,
        boolean loads,
        boolean onReplicas,
        String loadsReplicasIn) {
    /** Two shards of two replicas, in an {@code Atomic} database. */
    static final String SHARDS = "Shards";

    /** A longer soak is several runs with different seeds. */
    private static final Duration LONGEST_RUN = Duration.ofMinutes(28);

    Plan(
            Protocol protocol,
            long seed,
            int acquisitions,
            int faults,
            int names,
            List<Fault> kinds,
            BinaryOperator<String> sabotage,
            boolean loads) {
        this(protocol, seed, acquisitions, faults, names, kinds, sabotage, loads, false, null);
    }

    Plan onNewReplicas() {
        return new Plan(protocol, seed, acquisitions, faults, names, kinds, sabotage, loads, true, null);
    }

    /** The faults of replicas and Keeper come three times as often as each of a node's. */
    Plan intoReplicatedTables(String databaseEngine) {
        List<Fault> weighted = kinds.stream()
                .flatMap(fault -> Collections.nCopies(
                        fault.target == Fault.Target.SERVER && fault != Fault.OVERLOADED_SERVER ? 3 : 1, fault)
                        .stream())
                .toList();
        return new Plan(protocol, seed, acquisitions, faults, names, weighted, sabotage, loads, true, databaseEngine);
    }

    static Plan of(Protocol protocol, long seed, int acquisitions, int faults) {
        // Many names let statements be batched, which a long run needs for its throughput.
        int names = protocol == Protocol.CLASSIC ? 3 : Math.max(4, Math.min(64, acquisitions / 50));
        return new Plan(protocol, seed, acquisitions, faults, names, Fault.of(protocol), (owner, sql) -> sql, false);
    }

    static Plan ofLoads(Protocol protocol, long seed, int files, int faults) {
        // A load writes no counter.
        List<Fault> kinds = Fault.of(protocol).stream()
                .filter(fault -> fault != Fault.LATE_STATE_WRITE && fault.target != Fault.Target.STANDING)
                .toList();
        return ofLoads(protocol, seed, files, faults, kinds, (owner, sql) -> sql);
    }

    static Plan ofLoads(
            Protocol protocol, long seed, int files, int faults, List<Fault> kinds, BinaryOperator<String> sabotage) {
        return new Plan(protocol, seed, files, faults, 1, kinds, sabotage, true);
    }

    /** Faults keep step with the work, so that neither target is met in the absence of the other. */
    long faultsDueAfter(long done) {
        return Math.min(faults, 1 + done * faults / acquisitions);
    }

    /** With more than one, loads share commits. */
    int sendersOfAWorker() {
        return loadsReplicasIn == null ? 1 : 6;
    }

    Path newDirectory() throws IOException {
        return Files.createTempDirectory(
                Files.createDirectories(Path.of("target", "faults")), protocol + "-" + seed + "-");
    }

    /** Classic has no state, finished keys, tokens or guards. */
    boolean isClassic() {
        return protocol == Protocol.CLASSIC;
    }

    Duration timeLimit() {
        return Duration.ofSeconds(Math.min(
                LONGEST_RUN.toSeconds(),
                60 + (loadsReplicasIn != null ? 4L * acquisitions : acquisitions / (loads ? 2 : 50)) + 4L * faults));
    }
}
