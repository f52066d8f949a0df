package io.github.clickhouselock.load;

import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.List;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * All that another node needs to finish a load. Times are the server's, in microseconds.
 *
 * @param members one file, or those that replace a table's rows together
 * @param version the ledger's once this load is in it
 * @param token of the hold under which it was made
 * @param origin null in a label of format 1
 */
record Plan(
        List<Member> members,
        long version,
        long token,
        @Nullable Origin origin,
        Remainder remainder,
        @Nullable Doubt doubt) {
    /** {@code follows} is the version that the ledger had for this id. Only a replacement lists the {@code partitions} that it fills. */
    record Member(String id, String digest, long rows, long bytes, long follows, Set<String> partitions) {
        Member filling(Set<String> filled) {
            return new Member(
                    id,
                    digest,
                    rows,
                    bytes,
                    follows,
                    partitions.stream().filter(filled::contains).collect(Collectors.toSet()));
        }
    }

    /**
     * What the load was planned for.
     *
     * @param identity the target's
     * @param since as in the {@link Binding} that goes into the ledger with the load
     */
    record Origin(String identity, long since, boolean ignoreViews) {}

    /**
     * What was left to publish when the tables were last looked at.
     *
     * @param uptime the server's, in seconds, at {@code markedAt}
     * @param partlyIn whether some of the load was in its tables for certain
     */
    record Remainder(List<Move> moves, long markedAt, long uptime, boolean partlyIn) {
        Remainder having(List<Move> left, boolean someIsIn) {
            return new Remainder(left, markedAt, uptime, someIsIn);
        }
    }

    /**
     * What one staging table has for one table. The partitions are published in the order of their ids.
     *
     * @param appends false if it replaces its partitions. Bad rows are appended whatever the mode of their load
     * @param source the staging table's number in its workspace
     * @param identity of that table, which may be renamed; empty in a label of format 1
     * @param views that table's views whose rows are staged too, as {@link Shape.Table} has them
     */
    record Move(
            boolean appends,
            int source,
            TableName into,
            String identity,
            Set<String> views,
            NavigableMap<String, Mark> partitions) {
        Move only(Collection<String> kept) {
            NavigableMap<String, Mark> marks = new TreeMap<>(partitions);
            marks.keySet().retainAll(kept);
            return new Move(appends, source, into, identity, views, marks);
        }
    }

    /** A partition as it was before anything was published. A replacement empties one that has no staged rows. */
    record Mark(long stagedRows, long targetRows, long highestBlock) {}

    /** Why an operator must decide, and on which parts; on all that is kept if there are none. */
    record Doubt(String reason, List<String> undecided) {}

    List<Move> moves() {
        return remainder.moves();
    }

    long rows() {
        return members.stream().mapToLong(Member::rows).sum();
    }

    List<String> ids() {
        return members.stream().map(Member::id).toList();
    }

    Plan having(@Nullable Origin now) {
        return new Plan(members, version, token, now, remainder, doubt);
    }

    Plan having(Remainder left, @Nullable Doubt why) {
        return new Plan(members, version, token, origin, left, why);
    }
}
