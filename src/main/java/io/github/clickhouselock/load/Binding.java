package io.github.clickhouselock.load;

/**
 * The ledger's note of which table has a name. It is kept under both, and renewed by each load.
 *
 * @param name as the ledger spells it
 * @param identity empty while the name passes from one table to another
 * @param since loads up to this version went into rows that are gone, or into another table
 * @param lastBlock the table's highest at {@code version}; zero if it had no rows
 */
record Binding(String name, String identity, long version, long since, long lastBlock) {
    /** Whether none of the rows that the table had then is left. */
    boolean wasEmptied(Contents table) {
        return lastBlock > 0
                && table.partitions().values().stream().noneMatch(partition -> partition.firstBlock() <= lastBlock);
    }

    /** What {@code since} is by now. Loads after {@code version} are of nodes that keep no bindings. */
    long since(Contents table, long now) {
        return !wasEmptied(table) ? since : table.partitions().isEmpty() ? now : version;
    }
}
