package io.github.clickhouselock.store.queue;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.clickhouselock.store.Loop;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** What one contender has written to its slot, and what its next row must carry. */
final class ContenderRows {
    private final Loop loop;
    private final QueueTable table;
    private final Slots slots;
    private final Claimant claimant;
    private @Nullable Row last;
    private long sentAt;
    private long place;
    private long tokenFloor;

    ContenderRows(Loop loop, QueueTable table, Slots slots, Claimant claimant) {
        this.loop = loop;
        this.table = table;
        this.slots = slots;
        this.claimant = claimant;
        tokenFloor = slots.highestToken();
    }

    // Each write has a new seq, so that no tombstone for an earlier one can hide it.
    CompletableFuture<Void> writeClaim(long leaseNanos) {
        return write(claimant.claimed(slots.nextSeq(), NANOSECONDS.toMicros(leaseNanos), place, tokenFloor));
    }

    CompletableFuture<Void> writeWaiting(long leaseNanos) {
        return write(claimant.waiting(slots.nextSeq(), NANOSECONDS.toMicros(leaseNanos), place, tokenFloor));
    }

    CompletableFuture<Void> withdraw() {
        return last == null
                ? completedFuture(null)
                : table.append(List.of(claimant.withdrawn(last.seq(), place, tokenFloor)), QueueTable.Lane.ORDINARY);
    }

    private CompletableFuture<Void> write(Row row) {
        last = row;
        sentAt = loop.nanoTime();
        return table.append(List.of(row), QueueTable.Lane.ORDINARY);
    }

    long lastVersion() {
        return requireNonNull(last).version();
    }

    long sentAt() {
        return sentAt;
    }

    boolean knowsItsPlace() {
        return place != 0;
    }

    void learnPlace(Row readBack) {
        place = readBack.place();
    }

    /** The next claim's token must be above every one that the read shows. */
    void outbid(Row mine, Snapshot seen) {
        tokenFloor = Math.max(tokenFloor, QueueRules.highestToken(mine, seen, seen.now()));
    }

    /** This contender with its place in line, which its first row lacks. */
    Row inLine() {
        return claimant.waiting(0, 0, place, tokenFloor);
    }
}
