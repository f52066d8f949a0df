package io.github.clickhouselock.store.keeper;

import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The compare-and-set rows under the {@code keeper} protocol. Called on the loop. */
public interface KeeperTable {
    /** Empty if the row has not been created. May be stale. */
    CompletableFuture<Optional<Bucket>> read(int bucket);

    /** Creates an empty row, unless it exists. */
    CompletableFuture<Void> create(int bucket);

    /** True if it was applied, or the row is missing. False if it was not, or nobody can tell. */
    CompletableFuture<Boolean> update(int bucket, long revision, List<BucketClaim> items);

    /** The {@link Guard} of a holder. May be called from any thread. */
    String guard(BucketClaim holder);

    CompletableFuture<Void> check();

    void close();
}
