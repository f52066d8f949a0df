package io.github.clickhouselock.load.model;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The partitions in which a table has rows, with those that its replica has yet to fetch.
 *
 * @param log null unless the table is replicated
 * @param isBehind whether its replica has yet to drop, attach or replace some, and does not know which
 */
public record Contents(
        NavigableMap<String, Partition> partitions,
        @Nullable ReplicationLog log,
        boolean isBehind) {
    /** So many partitions show well enough whether a table was emptied. */
    private static final int WITNESSES = 200;

    public static final Contents NONE = new Contents(new TreeMap<>());

    /** {@code highestBlock} counts mutations too. A lightweight {@code DELETE} leaves its rows in their parts, so a partition {@code mayBeEmpty}. */
    public record Partition(
            long rows,
            long bytes,
            long firstBlock,
            long lastBlock,
            long highestBlock,
            boolean mayBeEmpty,
            long oldestPartAt) {
        /** Of a part whose size and age are unknown. */
        public static Partition of(Part part) {
            return new Partition(
                    part.rows(),
                    0,
                    part.firstBlock(),
                    part.lastBlock(),
                    Math.max(part.lastBlock(), part.version()),
                    false,
                    0);
        }

        public Partition and(Partition more) {
            return new Partition(
                    rows + more.rows,
                    bytes + more.bytes,
                    Math.min(firstBlock, more.firstBlock),
                    Math.max(lastBlock, more.lastBlock),
                    Math.max(highestBlock, more.highestBlock),
                    mayBeEmpty && more.mayBeEmpty,
                    Math.min(oldestPartAt, more.oldestPartAt));
        }
    }

    public Contents(NavigableMap<String, Partition> partitions) {
        this(partitions, null, false);
    }

    /** A partition of one shard, among those of all. */
    public static String onShard(String partition, String shard) {
        return partition + "@" + Text.sha256(shard).substring(0, 8);
    }

    /** The partitions themselves, on whichever shards they are. */
    public static Set<String> unsharded(Collection<String> partitions) {
        return partitions.stream().map(Contents::unsharded).collect(Collectors.toSet());
    }

    public static String unsharded(String partition) {
        return partition.contains("@") ? partition.substring(0, partition.indexOf('@')) : partition;
    }

    /** Of a {@code Distributed} table. Each shard numbers its own blocks, so they are told apart by partition, as on replicas. */
    public static Contents ofShards(List<String> shards, List<Contents> ofEach) {
        NavigableMap<String, Partition> all = new TreeMap<>();
        for (int i = 0; i < shards.size(); i++) {
            String shard = shards.get(i);
            ofEach.get(i).partitions().forEach((id, partition) -> all.put(onShard(id, shard), partition));
        }
        return new Contents(all, new ReplicationLog(0, 0), ofEach.stream().anyMatch(Contents::isBehind));
    }

    public long rows() {
        return partitions.values().stream().mapToLong(Partition::rows).sum();
    }

    public long rowsOf(String partition) {
        Partition found = partitions.get(partition);
        return found == null ? 0 : found.rows();
    }

    public Blocks blocks() {
        Map<String, Long> each = new TreeMap<>();
        partitions.forEach((id, partition) -> each.put(id, partition.highestBlock()));
        return log == null ? new Blocks(highestBlock(), Map.of()) : new Blocks(0, each);
    }

    /** For a {@link Binding}. Of many partitions it takes the last, which a retention drops last. */
    public Blocks witnesses() {
        return blocks().only(
                        partitions.descendingKeySet().stream().limit(WITNESSES).toList());
    }

    /** For a decision that rests on what the table does not have. */
    public Contents requireCaughtUp(TableName table) {
        if (isBehind) {
            throw behind(table);
        }
        return this;
    }

    public static StoreException behind(TableName table) {
        return StoreException.unavailable("This replica of " + table
                + " is behind. Try again, or on another replica; see system.replication_queue");
    }

    long highestBlock() {
        return partitions.values().stream()
                .mapToLong(Partition::highestBlock)
                .max()
                .orElse(0);
    }
}
