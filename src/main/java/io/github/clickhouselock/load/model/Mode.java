package io.github.clickhouselock.load.model;

/** What a load does to the rows that its table has. */
public enum Mode {
    APPEND,
    REPLACE_PARTITIONS,
    REPLACE_TABLE
}
