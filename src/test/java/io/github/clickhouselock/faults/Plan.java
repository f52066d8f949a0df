package io.github.clickhouselock.faults;

import io.github.clickhouselock.Protocol;
import java.time.Duration;
import java.util.List;
import java.util.function.BinaryOperator;

/**
 * What a run is to reach. The seed fixes the order, victims and lengths of the faults, but not the machine's timing.
 *
 * @param kinds the faults to deal from
 * @param sabotage rewrites a worker's SQL, given its owner name, to take a rule out of the protocol
 */
record Plan(
        Protocol protocol,
        long seed,
        int acquisitions,
        int faults,
        int names,
        List<Fault> kinds,
        BinaryOperator<String> sabotage) {
    /** A longer soak is several runs with different seeds. */
    private static final Duration LONGEST_RUN = Duration.ofMinutes(28);

    static Plan of(Protocol protocol, long seed, int acquisitions, int faults) {
        // Many names let statements be batched, which a long run needs for its throughput. Keeper's names share four
        // rows, and a compare-and-set is not fair: with 64 names on two cores, the slowest worker starves.
        int mostNames = protocol == Protocol.KEEPER ? 32 : 64;
        int names = protocol == Protocol.CLASSIC ? 3 : Math.max(4, Math.min(mostNames, acquisitions / 50));
        return new Plan(protocol, seed, acquisitions, faults, names, Fault.of(protocol), (owner, sql) -> sql);
    }

    /** Classic has no state, finished keys, tokens or guards. */
    boolean isClassic() {
        return protocol == Protocol.CLASSIC;
    }

    Duration timeLimit() {
        return Duration.ofSeconds(Math.min(LONGEST_RUN.toSeconds(), 60 + acquisitions / 50 + 4L * faults));
    }
}
