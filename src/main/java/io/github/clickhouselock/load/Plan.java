package io.github.clickhouselock.load;

import io.github.clickhouselock.store.sql.TableName;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * All that another node needs to finish a load. Times are the server's, in microseconds.
 *
 * @param follows the version that the ledger had for this id
 * @param uptime the server's, in seconds, at {@code plannedAt}
 * @param token of the hold under which it was made
 */
record Plan(
        String digest,
        long rows,
        long bytes,
        long follows,
        long token,
        long plannedAt,
        long uptime,
        List<Move> moves,
        @Nullable Doubt doubt) {
    /**
     * What one staging table has for one table.
     *
     * @param source zero for the load's own target, and from 1 for the targets of views
     * @param keyLength how many elements the partition key has
     */
    record Move(int source, TableName into, int keyLength, Map<String, Mark> partitions) {}

    /** Why an operator must decide, and whether some of the load is in its tables for certain. */
    record Doubt(String reason, boolean partlyIn) {}

    /** A partition as it was before anything was published. */
    record Mark(long stagedRows, long targetRows, long highestBlock) {}

    /** The ledger's version once this load is in it. */
    long version() {
        return Math.max(plannedAt, follows + 1);
    }

    Set<String> partitionsOfTarget() {
        return moves.stream()
                .filter(move -> move.source() == 0)
                .flatMap(move -> move.partitions().keySet().stream())
                .collect(Collectors.toSet());
    }

    Plan inDoubt(Doubt why, List<Move> kept) {
        return new Plan(digest, rows, bytes, follows, token, plannedAt, uptime, kept, why);
    }
}
