package io.github.clickhouselock.load.model;

import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.Comparator;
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
 * @param origin null in a manifest of format 1
 */
public record Plan(
        List<Member> members,
        long version,
        long token,
        @Nullable Origin origin,
        Remainder remainder,
        @Nullable Doubt doubt) {
    /** {@code follows} is the version that the ledger had for this id. Only a replacement lists the {@code partitions} that it fills. */
    public record Member(String id, String digest, long rows, long bytes, long follows, Set<String> partitions) {
        public Member filling(Set<String> filled) {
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
     * @param shards of a {@code Distributed} table as they were then, each of which has a plan of its own
     */
    public record Origin(String identity, long since, boolean ignoreViews, List<String> shards) {
        public Origin(String identity, long since, boolean ignoreViews) {
            this(identity, since, ignoreViews, List.of());
        }

        public Origin having(long laterSince) {
            return new Origin(identity, laterSince, ignoreViews, shards);
        }
    }

    /**
     * What was left to publish when the tables were last looked at.
     *
     * @param partlyIn whether some of the load was in its tables for certain
     */
    public record Remainder(List<Move> moves, ServerClock markedAt, boolean partlyIn) {
        public Remainder having(List<Move> left, boolean someIsIn) {
            return new Remainder(left, markedAt, someIsIn);
        }
    }

    /**
     * What one staging table has for one table. The partitions are published in the order of their ids.
     *
     * @param appends false if it replaces its partitions. Bad rows are appended whatever the mode of their load
     * @param source the staging table's number in its workspace
     * @param identity of that table, which may be renamed; empty in a manifest of format 1
     * @param views that table's views whose rows are staged too, each with the table that it fills
     * @param log that table's at the marks, if it is replicated
     */
    public record Move(
            boolean appends,
            int source,
            TableName into,
            String identity,
            Set<String> views,
            NavigableMap<String, Mark> partitions,
            @Nullable ReplicationLog log) {
        /** Its table has been renamed. */
        public Move into(TableName now) {
            return new Move(appends, source, now, identity, views, partitions, log);
        }

        public List<Step> steps() {
            return partitions.entrySet().stream()
                    .map(each -> new Step(this, each.getKey(), each.getValue()))
                    .sorted(Comparator.comparing(step -> step.mark().stagedRows() == 0))
                    .toList();
        }

        public Move only(Collection<String> kept) {
            NavigableMap<String, Mark> marks = new TreeMap<>(partitions);
            marks.keySet().retainAll(kept);
            return new Move(appends, source, into, identity, views, marks, log);
        }
    }

    /** A partition as it was before anything was published. A replacement empties one that has no staged rows. */
    public record Mark(long stagedRows, long targetRows, long highestBlock) {}

    /** Why an operator must decide, and on which parts; on all that is kept if there are none. */
    public record Doubt(String reason, List<String> undecided) {}

    public List<Move> moves() {
        return remainder.moves();
    }

    /** One partition of one move. */
    public record Step(Move move, String partition, Mark mark) {}

    /** In the order of their publish. Readers of a replaced table get its new partitions before it loses the others. */
    public List<Step> steps() {
        return moves().stream().flatMap(move -> move.steps().stream()).toList();
    }

    public long rows() {
        return members.stream().mapToLong(Member::rows).sum();
    }

    public List<String> ids() {
        return members.stream().map(Member::id).toList();
    }

    public Plan having(@Nullable Origin now) {
        return new Plan(members, version, token, now, remainder, doubt);
    }

    public Plan having(Remainder left, @Nullable Doubt why) {
        return new Plan(members, version, token, origin, left, why);
    }
}
