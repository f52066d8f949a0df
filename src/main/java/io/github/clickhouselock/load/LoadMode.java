package io.github.clickhouselock.load;

/** What a load does to the rows that its table already has. */
public enum LoadMode {
    /** Keeps them. The table's materialized views follow. */
    APPEND,
    /** Replaces the partitions that the data has rows for. A table with no partition key is one partition. */
    REPLACE_PARTITIONS,
    /** Replaces them all. */
    REPLACE_TABLE
}
