package io.github.clickhouselock.store.keeper;

import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.jdbc.Batcher;
import io.github.clickhouselock.store.jdbc.Throttle;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * Sends the updates of many buckets as one statement, which Keeper applies whole or not at all. One stale revision
 * fails them all, so buckets that other clients write to are kept apart from the rest.
 */
final class JointUpdates {
    /** Up to this many contended buckets get a statement each. More mean a rival with large batches of its own. */
    private static final int FEW = 4;

    /** How likely an update is to meet another client's. */
    enum Contention {
        NONE,
        /** Another client wrote to the bucket between this one's last two looks. */
        SEEN,
        /** It has failed in company too often. */
        PERSISTENT
    }

    private final KeeperTable table;
    private final Throttle throttle;
    private final Batcher<BucketUpdate, Boolean> calm;
    private final Batcher<BucketUpdate, Boolean> contended;
    private final Set<Integer> inCompany = new HashSet<>();
    private int contendedAlone;

    JointUpdates(Loop loop, KeeperTable table, Throttle throttle) {
        this.table = table;
        this.throttle = throttle;
        calm = new Batcher<>(loop, BucketUpdate::encoded, table::update);
        contended = new Batcher<>(loop, BucketUpdate::encoded, table::update);
    }

    /** Answers as {@link KeeperTable#update} does. */
    CompletableFuture<Boolean> submit(BucketUpdate update, Contention contention) {
        if (contention == Contention.SEEN && contendedAlone < FEW) {
            contendedAlone++;
            return table.update(List.of(update)).whenComplete((applied, failure) -> contendedAlone--);
        }
        // A slow update can be overtaken by the next of its bucket, and a statement changes a row only once.
        if (contention == Contention.PERSISTENT || !inCompany.add(update.number())) {
            return throttle.run(() -> table.update(List.of(update)));
        }
        return (contention == Contention.NONE ? calm : contended)
                .submit(update)
                .whenComplete((applied, failure) -> inCompany.remove(update.number()));
    }
}
