package io.github.clickhouselock.store.queue;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.github.clickhouselock.store.Claim;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Pacing;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.queue.QueueTable.Lane;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A contender under the {@code queue} protocol.
 *
 * <ol>
 *   <li>Insert a claim.
 *   <li>Verify it with a read that begins after the acknowledgement, and let {@link QueueRules} decide.
 *   <li>Behind an older ticket, step back to a short-lived {@code waiting} row, and claim again when the way is clear.
 *   <li>Beside younger claims only, keep the claim and read again until they have gone.
 *   <li>On a hot lock, start in line rather than with a claim, and when next, claim behind the holder with a short
 *       lease, so that one read is enough to enter.
 *   <li>Once inside, renew and release through {@link QueueHeldClaim}.
 * </ol>
 */
final class QueueContender implements Claim {
    /** A rival that has not stepped back by now is inside, and waiting for it under a full lease would be costly. */
    private static final long LONGEST_SETTLE = TimeUnit.SECONDS.toNanos(1);

    private static final long LONGEST_BEHIND = TimeUnit.MILLISECONDS.toNanos(250);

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
    private final String owner;
    private final Pacing pacing;
    private final boolean hot;

    private Phase phase;
    private @Nullable Row written;
    private long writtenAt;
    /** The server's stamp on the claim, once the right table has shown it. */
    private long identifiedStamp;

    private long heartbeatDue;
    private long ticket;
    private long tokenFloor;
    private @Nullable QueueHeldClaim hold;
    private @Nullable Ending confirmed;

    QueueContender(Loop loop, QueueTable table, Slots slots, ClaimSpec spec, String owner) {
        this.loop = loop;
        this.table = table;
        this.slots = slots;
        this.spec = spec;
        this.owner = owner;
        slot = slots.take(spec);
        pacing = new Pacing(spec);
        tokenFloor = slots.highestToken();
        hot = spec.permits() == Sharing.EXCLUSIVE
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
            case UNCLAIMED -> claim("");
            case CLAIMED -> verify();
            case WAITING -> poll();
            case ENDED -> failedFuture(withdrawn());
        };
    }

    private CompletableFuture<RoundResult> claim(String behind) {
        // Until it is acknowledged, the next round must write a new claim rather than send this one again.
        moveTo(Phase.UNCLAIMED);
        return write(Row.State.CLAIMED, behind.isEmpty() ? spec.lease() : pacing.waiterLease(), behind)
                .thenCompose(acknowledged -> {
                    moveTo(Phase.CLAIMED);
                    return spec.settle() > 0
                            ? completedFuture(new RoundResult.Settling(List.of(), spec.settle()))
                            : verify();
                });
    }

    private CompletableFuture<RoundResult> verify() {
        // The same stamp proves the same table: a copy of the request on another server is stamped anew.
        CompletableFuture<Snapshot> read =
                identifiedStamp != 0 ? table.peek(spec.name()) : table.read(spec.name(), Lane.ORDINARY);
        return read.thenCompose(seen -> {
            moveTo(Phase.CLAIMED);
            Row sent = requireNonNull(written);
            Row mine = seen.slots().get(slot.id());
            if (mine == null || mine.version() < sent.version()) {
                moveTo(Phase.UNCLAIMED);
                throw QueueHeldClaim.notVisible();
            }
            if (mine.version() > sent.version()) {
                return claimAfresh(mine, seen);
            }
            if (identifiedStamp != 0 && identifiedStamp != mine.lockedAt()) {
                identifiedStamp = 0;
                return verify();
            }
            identifiedStamp = mine.lockedAt();
            ticket = mine.place();
            return act(QueueRules.verify(mine, seen), mine, seen);
        });
    }

    private CompletableFuture<RoundResult> act(QueueRules.Decision decision, Row mine, Snapshot seen) {
        long age = loop.nanoTime() - writtenAt;
        long lease = TimeUnit.MICROSECONDS.toNanos(mine.lease());
        if (decision instanceof QueueRules.StepBack back) {
            boolean stillNext =
                    back.ahead().size() == 1 && back.ahead().get(0).claimKey().equals(mine.behind());
            return (stillNext && age < LONGEST_BEHIND)
                    ? completedFuture(new RoundResult.Busy(seen.entries(back.ahead()), spec.retryDelay()))
                    : stepBack(back.ahead(), seen);
        }
        // A grant with most of its lease spent would be lost before it could be renewed.
        if (age > lease / 2) {
            CompletableFuture<RoundResult> afresh = claimAfresh(mine, seen);
            return (decision instanceof QueueRules.Enter && mine.behind().isEmpty())
                    ? failedFuture(StoreException.tooSlow())
                    : afresh;
        }
        if (decision instanceof QueueRules.Enter enter) {
            List<Row> fences = enter.fences();
            if (!fences.isEmpty()) {
                return table.append(fences, Lane.ORDINARY).thenCompose(acknowledged -> verify());
            }
            hold = QueueHeldClaim.entered(table, mine, NANOSECONDS.toMicros(spec.lease()), enter);
            slots.noteContention(spec.name(), QueueRules.hasOtherContenders(mine, seen));
            slots.entered(enter.token());
            ClaimInfo entry = new ClaimInfo(
                    spec.name(), spec.id(), owner, ClaimInfo.State.HELD, mine.lockedAt(), mine.expiresAt(), enter.token());
            return completedFuture(new RoundResult.Granted(
                    entry, !enter.abandoned().isEmpty(), writtenAt, lease, () -> table.guard(mine)));
        }
        if (decision instanceof QueueRules.Settle settle) {
            return !spec.tryOnce() && age > spec.settle() + Math.min(LONGEST_SETTLE, spec.lease() / 4)
                    ? stepBack(settle.rivals(), seen)
                    : completedFuture(new RoundResult.Settling(seen.entries(settle.rivals()), Pacing.settling(age)));
        }
        return claimAfresh(mine, seen);
    }

    private CompletableFuture<RoundResult> claimAfresh(Row mine, Snapshot seen) {
        tokenFloor = Math.max(tokenFloor, QueueRules.highestToken(mine, seen, seen.now()));
        moveTo(Phase.UNCLAIMED);
        return completedFuture(new RoundResult.Settling(List.of(), 0));
    }

    private CompletableFuture<RoundResult> stepBack(List<Row> ahead, Snapshot seen) {
        if (spec.tryOnce()) {
            return completedFuture(busy(ahead, seen));
        }
        moveTo(Phase.WAITING);
        heartbeatDue = loop.nanoTime();
        return heartbeat().thenApply(acknowledged -> busy(ahead, seen));
    }

    private CompletableFuture<RoundResult> poll() {
        return heartbeat().thenCompose(acknowledged -> table.peek(spec.name())).thenCompose(seen -> {
            if (ticket == 0) {
                ticket = Optional.ofNullable(seen.slots().get(slot.id()))
                        .filter(row -> row.id().equals(spec.id()))
                        .orElseThrow(QueueHeldClaim::notVisible)
                        .place();
            }
            Row mine = placed();
            List<Row> ahead = QueueRules.inTheWay(mine, seen, seen.now());
            Optional<Row> holder = hot ? QueueRules.shortHolder(ahead, seen.now()) : Optional.empty();
            if (!QueueRules.admits(mine, ahead)
                    && holder.filter(row -> row.place() < ticket).isEmpty()) {
                return completedFuture(busy(ahead, seen));
            }
            tokenFloor = Math.max(tokenFloor, QueueRules.highestToken(mine, seen, seen.now()));
            return claim(holder.map(Row::claimKey).orElse(""));
        });
    }

    private CompletableFuture<Void> heartbeat() {
        if (loop.nanoTime() - heartbeatDue < 0) {
            return completedFuture(null);
        }
        return write(Row.State.WAITING, pacing.waiterLease(), "")
                .thenRun(() -> heartbeatDue = writtenAt + pacing.heartbeatInterval());
    }

    private RoundResult busy(List<Row> ahead, Snapshot seen) {
        Optional<String> disagreement = QueueRules.disagreement(placed(), ahead);
        if (disagreement.isPresent()) {
            return new RoundResult.Refused(disagreement.get());
        }
        List<ClaimInfo> entries = seen.entries(ahead);
        return new RoundResult.Busy(entries, pacing.pause(entries, seen.now(), loop.nanoTime()));
    }

    /** This contender with its ticket, which its first row lacks. */
    private Row placed() {
        return row(Row.State.WAITING, 0, 0, "");
    }

    // Each write has a new seq, so that no tombstone for an earlier one can hide it.
    private CompletableFuture<Void> write(Row.State state, long leaseNanos, String behind) {
        written = row(state, slots.nextSeq(), NANOSECONDS.toMicros(leaseNanos), behind);
        writtenAt = loop.nanoTime();
        identifiedStamp = 0;
        return table.append(List.of(written), Lane.ORDINARY);
    }

    private Row row(Row.State state, long seq, long lease, String behind) {
        return new Row(
                spec.name(),
                slot.id(),
                state.versionIn(seq),
                state,
                spec.id(),
                owner,
                0,
                lease,
                ticket,
                0,
                tokenFloor,
                spec.permits(),
                behind);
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
    public CompletableFuture<Boolean> renew() {
        return requireNonNull(hold).renew();
    }

    @Override
    public OptionalLong handOff() {
        OptionalLong token = requireNonNull(hold).handOff();
        token.ifPresent(slots::entered);
        return token;
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        phase = Phase.ENDED;
        CompletableFuture<Void> tombstone;
        if (hold != null) {
            tombstone = hold.end(ending);
        } else if (written != null) {
            tombstone = table.append(List.of(row(Row.State.RELEASED, written.seq(), 0, "")), Lane.ORDINARY);
        } else {
            tombstone = completedFuture(null);
        }
        return tombstone.thenRun(() -> confirmed = ending);
    }

    @Override
    public void forget() {
        if (confirmed == null || confirmed instanceof Ending.Abandoned) {
            slots.retire(slot);
        } else {
            slots.freeAfter(slot, confirmed instanceof Ending.Released released ? released.coolNanos() : 0);
        }
    }
}
