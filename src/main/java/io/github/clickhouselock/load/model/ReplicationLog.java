package io.github.clickhouselock.load.model;

/**
 * Where a replicated table stands in Keeper.
 *
 * @param writes rises with each entry of its log, and with each block that one of its partitions gets
 * @param lostParts how many parts ClickHouse has ever declared lost
 */
public record ReplicationLog(long writes, long lostParts) {}
