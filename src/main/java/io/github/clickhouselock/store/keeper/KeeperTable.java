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

    /**
     * Replaces the claims of these different rows, all or none. True if that was acknowledged, which a missing row and
     * a proxy do too. False if it was not applied, or nobody can tell.
     */
    CompletableFuture<Boolean> update(List<BucketUpdate> updates);

    /** Applies these patches of different rows, all or none, and gives each a new revision. It answers as {@link #update} does. */
    CompletableFuture<Boolean> patch(List<BucketPatch> patches);

    /**
     * Gives those of these claims that are still in the same state the server's time and their new lease, whatever else
     * has changed in the row. A claim whose stored lease has more whole milliseconds is left alone. It
     * raises the revision, and answers as {@link #update} does.
     */
    CompletableFuture<Boolean> renew(List<BucketWrite.Renewal> renewals);

    /** Gives those of these claims that still wait the server's time, and leaves the revision alone. */
    CompletableFuture<Boolean> heartbeat(List<BucketWrite.Heartbeat> heartbeats);

    /** The {@link Guard} of a holder. May be called from any thread. */
    String guard(BucketClaim holder);

    CompletableFuture<Void> check();

    void close();
}
