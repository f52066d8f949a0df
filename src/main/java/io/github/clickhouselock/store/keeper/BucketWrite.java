package io.github.clickhouselock.store.keeper;

import java.util.List;

/** A change to one row, which a statement can carry together with those of its kind to other rows. */
public sealed interface BucketWrite permits BucketUpdate, BucketPatch, BucketWrite.Renewal, BucketWrite.Heartbeat {
    int number();

    /** About how much it adds to a statement. */
    int bytes();

    /** See {@link KeeperTable#renew}. */
    record Renewal(int number, List<BucketClaim> holders) implements BucketWrite {
        // Each id is written twice, beside its state and its lease.
        @Override
        public int bytes() {
            return holders.stream()
                    .mapToInt(holder -> 2 * (holder.id().length() + 30))
                    .sum();
        }
    }

    /** See {@link KeeperTable#heartbeat}. */
    record Heartbeat(int number, List<String> ids) implements BucketWrite {
        @Override
        public int bytes() {
            return KeeperSql.anyOf(ids).length();
        }
    }
}
