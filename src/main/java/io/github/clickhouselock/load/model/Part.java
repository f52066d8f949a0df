package io.github.clickhouselock.load.model;

/**
 * A row of {@code system.parts}. A table numbers its blocks in the order of their arrival, across its partitions.
 *
 * @param uuid its identity, which a move and a replacement keep, and a merge does not; empty if it has none
 * @param version the number of the last mutation that was applied to it, or else its first block
 * @param level how often it has been merged. A fresh part of an engine that folds rows may count as merged once
 * @param active false once another part has replaced it
 * @param modifiedAt in microseconds, to the second
 */
public record Part(
        String partition,
        String name,
        long rows,
        long firstBlock,
        long lastBlock,
        long version,
        int level,
        String uuid,
        String hash,
        boolean active,
        long modifiedAt) {
    public boolean hasLiveRows() {
        return active && rows > 0;
    }

    public boolean isMutated() {
        return version != firstBlock;
    }

    public boolean isOneBlock() {
        return firstBlock == lastBlock;
    }

    public boolean covers(Part other) {
        return !name.equals(other.name) && firstBlock <= other.firstBlock && lastBlock >= other.lastBlock;
    }

    public boolean isCopyOf(Part staged) {
        return !uuid.isEmpty() && uuid.equals(staged.uuid);
    }
}
