package io.github.clickhouselock.load.model;

import java.util.Set;

/**
 * What an upload read, before the table's engine folded any rows.
 *
 * @param partitions known only for a replacement
 * @param badRows how many more rows it left out
 */
public record Tally(long rows, Set<String> partitions, long badRows) {}
