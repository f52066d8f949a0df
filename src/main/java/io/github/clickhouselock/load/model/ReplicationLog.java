package io.github.clickhouselock.load.model;

/**
 * Where a replicated table stands in Keeper.
 *
 * @param entries how many its log has ever had
 * @param lostParts how many parts ClickHouse has ever declared lost
 */
public record ReplicationLog(long entries, long lostParts) {}
