package io.github.clickhouselock.load.model;

import java.util.Collection;

/**
 * The ledger's note of which table has a name. It is kept under both, and renewed by each load.
 *
 * @param name as the ledger spells it
 * @param identity empty while the name passes from one table to another
 * @param since loads up to this version went into rows that are gone, or into another table
 * @param blocks the table's at {@code version}
 */
public record Binding(String name, String identity, long version, long since, Blocks blocks) {
    /** Whether none of the rows that the table had then is left. */
    public boolean wasEmptied(Contents table) {
        Collection<Contents.Partition> partitions = table.partitions().values();
        // An empty table numbers its blocks from 1 again after a restart.
        boolean startedAgain = table.highestBlock() < blocks.acrossPartitions()
                && partitions.stream().allMatch(partition -> partition.oldestPartAt() > version);
        return !blocks.equals(Blocks.NONE)
                && !table.isBehind()
                && (startedAgain
                        || table.partitions().entrySet().stream()
                                .noneMatch(each -> hasOldRows(each.getKey(), each.getValue())));
    }

    private boolean hasOldRows(String id, Contents.Partition partition) {
        // So does a replicated table that was made anew under its old path.
        boolean startedAgain = blocks.byPartition().containsKey(id)
                && partition.highestBlock() < blocks.of(id)
                && partition.oldestPartAt() > version;
        return partition.firstBlock() <= blocks.of(id) && !startedAgain;
    }

    /** What {@code since} is by now. Loads after {@code version} are of nodes that keep no bindings. */
    public long since(Contents table, long now) {
        return !wasEmptied(table) ? since : table.partitions().isEmpty() ? now : version;
    }
}
