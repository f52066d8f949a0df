package io.github.clickhouselock.load.model;

import java.util.NavigableMap;
import java.util.TreeMap;

/** The partitions in which a table has rows. */
public record Contents(NavigableMap<String, Partition> partitions) {
    public static final Contents NONE = new Contents(new TreeMap<>());

    /** {@code highestBlock} counts mutations too. A lightweight {@code DELETE} leaves its rows in their parts, so a partition {@code mayBeEmpty}. */
    public record Partition(
            long rows,
            long bytes,
            long firstBlock,
            long lastBlock,
            long highestBlock,
            boolean mayBeEmpty,
            long oldestPartAt) {}

    public long rows() {
        return partitions.values().stream().mapToLong(Partition::rows).sum();
    }

    public long rowsOf(String partition) {
        Partition found = partitions.get(partition);
        return found == null ? 0 : found.rows();
    }

    public long highestBlock() {
        return partitions.values().stream()
                .mapToLong(Partition::highestBlock)
                .max()
                .orElse(0);
    }
}
