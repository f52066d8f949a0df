package io.github.clickhouselock.store.keeper;

import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;

/**
 * Chooses which buckets of a round go as patches. A nearer client could win every compare-and-set, so an edit that has
 * lost a few goes as a patch, and all do while {@link Rivalry} expects them to lose.
 */
final class PatchChoice {
    private static final int COMPARED_TRIES = 2;

    /** A patch of more edits keeps the server so long that rivals' patches fail it about as often as an update. */
    private static final int BULK = 64;

    /** Patches can fail too, so they get the other half. */
    private static final int BULK_COMPARED_TRIES = EditRounds.MAX_TRIES / 2;

    /** Long enough for those that have just joined the line to enter. */
    private static final long BULK_PATCHED_FOR = TimeUnit.MILLISECONDS.toNanos(500);

    private long bulkPatchedUntil;

    PatchChoice(long now) {
        bulkPatchedUntil = now;
    }

    /** Afterwards {@link BucketEditor#isRacing} is true of the buckets that are to be patched. */
    void make(Map<BucketEditor, List<Edit<?>>> round, long now) {
        round.forEach((bucket, edits) -> {
            int tries = EditRounds.mostTries(edits);
            if (tries > COMPARED_TRIES) {
                bucket.rivalry.expectToLose(now);
                bucket.rivalry.stopComparing(now);
            }
            if (tries > BULK_COMPARED_TRIES) {
                bulkPatchedUntil = now + BULK_PATCHED_FOR;
            }
        });
        Rivalry.judgeTogether(
                round.keySet().stream().map(bucket -> bucket.rivalry).toList(), now);
        int patched = round.entrySet().stream()
                .filter(each -> each.getKey().isRacing())
                .mapToInt(each -> each.getValue().size())
                .sum();
        if (patched > BULK && now - bulkPatchedUntil >= 0) {
            round.keySet().forEach(bucket -> bucket.rivalry.keepComparing(now));
        }
    }
}
