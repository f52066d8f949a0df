package io.github.clickhouselock.store.queue;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Pacing;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.queue.QueueTable.Lane;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/**
 * A contender under the {@code queue} protocol.
 *
 * <ol>
 *   <li>Insert a claim.
 *   <li>Verify it with a read that begins after the acknowledgement, and let {@link QueueRules} decide.
 *   <li>Behind an older ticket, step back to a short-lived {@code waiting} row, and claim again when the way is clear.
 *   <li>Beside younger claims only, keep the claim and read again until they have gone.
 *   <li>On a hot lock, start in line rather than with a claim.
 * </ol>
 */
final class QueueContender implements Contender {
    /** A rival that has not stepped back by now is inside, and waiting for it under a full lease would be costly. */
    private static final long LONGEST_SETTLE = TimeUnit.SECONDS.toNanos(1);

    private enum Phase {
        UNCLAIMED,
        CLAIMED,
        WAITING,
        ENDED
    }

    private final Loop loop;
    private final QueueTable table;
    private final Slots slots;
    private final Slots.Slot slot;
    private final ClaimSpec spec;
    private final ContenderRows rows;
    private final Pacing pacing;

    private Phase phase;

    /** The server's stamp on the claim, once the right table has shown it. */
    private long identifiedStamp;

    private long heartbeatDue;

    QueueContender(Loop loop, QueueTable table, Slots slots, ClaimSpec spec, String owner) {
        this.loop = loop;
        this.table = table;
        this.slots = slots;
        this.spec = spec;

        slot = slots.take(spec);
        pacing = new Pacing(spec);
        rows = new ContenderRows(
                loop, table, slots, new Claimant(spec.name(), slot.id(), spec.id(), owner, spec.permits()));
        boolean hot = spec.permits() == Sharing.EXCLUSIVE
                && !spec.tryOnce()
                && !spec.detachable()
                && slots.wasContended(spec.name());
        // A claim would only hold up the oldest waiter until it had stepped back.
        phase = hot ? Phase.WAITING : Phase.UNCLAIMED;
        heartbeatDue = loop.nanoTime();
    }

    @Override
    public CompletableFuture<RoundResult> advance() {
        return switch (phase) {
            case UNCLAIMED -> claim();
            case CLAIMED -> verify();
            case WAITING -> poll();
            case ENDED -> failedFuture(withdrawn());
        };
    }

    private CompletableFuture<RoundResult> claim() {
        // Until it is acknowledged, the next round must write a new claim rather than send this one again.
        moveTo(Phase.UNCLAIMED);
        identifiedStamp = 0;
        return rows.writeClaim(spec.lease()).thenCompose(acknowledged -> {
            moveTo(Phase.CLAIMED);
            return spec.settle() > 0 ? completedFuture(new RoundResult.Settling(List.of(), spec.settle())) : verify();
        });
    }

    private CompletableFuture<RoundResult> verify() {
        // The same stamp proves the same table: a copy of the request on another server is stamped anew.
        CompletableFuture<Snapshot> read = identifiedStamp != 0
                ? table.peek(spec.name(), slot.id())
                : table.read(spec.name(), slot.id(), Lane.ORDINARY);
        return read.thenCompose(seen -> {
            moveTo(Phase.CLAIMED);

            Row mine = seen.slots().get(slot.id());
            if (mine == null || mine.version() < rows.lastVersion()) {
                moveTo(Phase.UNCLAIMED);
                throw QueueGrantedClaim.notVisible();
            }
            if (mine.version() > rows.lastVersion()) {
                return claimAfresh(mine, seen);
            }
            if (identifiedStamp != 0 && identifiedStamp != mine.lockedAt()) {
                identifiedStamp = 0;
                return verify();
            }
            identifiedStamp = mine.lockedAt();
            rows.learnPlace(mine);
            return act(QueueRules.verify(mine, seen), mine, seen);
        });
    }

    private CompletableFuture<RoundResult> act(QueueRules.Decision decision, Row mine, Snapshot seen) {
        long age = loop.nanoTime() - rows.sentAt();

        if (decision instanceof QueueRules.StepBack back) {
            return stepBack(back.ahead(), seen);
        }
        // A grant with most of its lease spent would be lost before it could be renewed.
        if (age > spec.lease() / 2) {
            CompletableFuture<RoundResult> afresh = claimAfresh(mine, seen);
            return decision instanceof QueueRules.Enter ? failedFuture(StoreException.tooSlow()) : afresh;
        }
        if (decision instanceof QueueRules.Enter enter) {
            List<Row> fences = enter.fences();
            if (!fences.isEmpty()) {
                return table.append(fences, Lane.ORDINARY).thenCompose(acknowledged -> verify());
            }
            slots.noteContention(spec.name(), QueueRules.hasOtherContenders(mine, seen));
            slots.entered(enter.token());
            ClaimInfo info = new ClaimInfo(
                    spec.name(),
                    spec.id(),
                    mine.owner(),
                    ClaimInfo.State.HELD,
                    mine.lockedAt(),
                    mine.expiresAt(),
                    enter.token());
            GrantedClaim held =
                    QueueGrantedClaim.entered(table, slots, slot, mine, enter, QueueRules.recentlyDead(mine, seen));
            return completedFuture(new RoundResult.Granted(
                    held, info, enter.abandoned().stream().map(Row::id).toList(), rows.sentAt()));
        }
        if (decision instanceof QueueRules.Settle settle) {
            return !spec.tryOnce() && age > spec.settle() + Math.min(LONGEST_SETTLE, spec.lease() / 4)
                    ? stepBack(settle.rivals(), seen)
                    : completedFuture(new RoundResult.Settling(seen.entries(settle.rivals()), Pacing.settling(age)));
        }
        return claimAfresh(mine, seen);
    }

    private CompletableFuture<RoundResult> claimAfresh(Row mine, Snapshot seen) {
        rows.outbid(mine, seen);
        moveTo(Phase.UNCLAIMED);
        return completedFuture(new RoundResult.Settling(List.of(), 0));
    }

    private CompletableFuture<RoundResult> stepBack(List<Row> ahead, Snapshot seen) {
        RoundResult result = busy(ahead, seen);
        if (spec.tryOnce() || !(result instanceof RoundResult.Busy busy)) {
            return completedFuture(result);
        }
        // The next round writes the waiting row at once. This one ends first, because its waiter may be short of time.
        moveTo(Phase.WAITING);
        heartbeatDue = loop.nanoTime();
        return completedFuture(new RoundResult.Busy(busy.ahead(), 0));
    }

    private CompletableFuture<RoundResult> poll() {
        return heartbeat()
                .thenCompose(acknowledged -> table.peek(spec.name(), slot.id()))
                .thenCompose(seen -> {
                    if (!rows.knowsItsPlace()) {
                        rows.learnPlace(Optional.ofNullable(seen.slots().get(slot.id()))
                                .filter(row -> row.id().equals(spec.id()))
                                .orElseThrow(QueueGrantedClaim::notVisible));
                    }
                    Row mine = rows.inLine();
                    List<Row> ahead = QueueRules.inTheWay(mine, seen, seen.now());
                    if (!QueueRules.admits(mine, ahead)) {
                        return completedFuture(busy(ahead, seen));
                    }
                    rows.outbid(mine, seen);
                    return claim();
                });
    }

    private CompletableFuture<Void> heartbeat() {
        if (loop.nanoTime() - heartbeatDue < 0) {
            return completedFuture(null);
        }
        return rows.writeWaiting(pacing.waiterLease())
                .thenRun(() -> heartbeatDue = rows.sentAt() + pacing.heartbeatInterval());
    }

    private RoundResult busy(List<Row> ahead, Snapshot seen) {
        Optional<String> disagreement = QueueRules.disagreement(rows.inLine(), ahead);
        if (disagreement.isPresent()) {
            return new RoundResult.Refused(disagreement.get());
        }
        List<ClaimInfo> entries = seen.entries(ahead);
        long now = loop.nanoTime();
        return new RoundResult.Busy(entries, pacing.pause(entries, seen.now(), now, now - rows.sentAt()));
    }

    // Stops a round that was in flight when the claim ended from writing past its tombstone.
    private void moveTo(Phase next) {
        if (phase == Phase.ENDED) {
            throw withdrawn();
        }
        phase = next;
    }

    private static StoreException withdrawn() {
        return StoreException.refused("The claim was withdrawn");
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        if (phase != Phase.ENDED) {
            phase = Phase.ENDED;
            // At once, so that tries during an outage share one slot. A later claim in it ends this one too.
            slots.giveBackUnused(slot);
        }
        return rows.withdraw();
    }
}
