package io.github.clickhouselock.load;

/**
 * A load that is in its table.
 *
 * @param skipped whether it was there already, so that this call changed nothing
 * @param rows how many rows this call read, of which the table's engine may fold some together; zero if it was skipped
 * @param badRows how many more it left out, and kept in the table of rejects
 */
public record LoadResult(boolean skipped, long rows, long badRows) {
    /** With no bad rows. */
    public LoadResult(boolean skipped, long rows) {
        this(skipped, rows, 0);
    }
}
