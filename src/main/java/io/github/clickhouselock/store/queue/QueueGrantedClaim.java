package io.github.clickhouselock.store.queue;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.queue.QueueTable.Lane;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A claim that has entered: its renewals and its tombstone. */
final class QueueGrantedClaim implements GrantedClaim {
    private static final int STEPS_PER_LEASE = 200;

    /** Above every renewal, so that none from another client can bring the guard back, and below every tombstone. */
    private static final long REVOKED_STEP = Row.LAST_RENEWAL_STEP + 1;

    private final QueueTable table;
    private final Slots slots;
    private final Slots.Slot slot;
    private final Row claim;
    private long lease;
    private Claimant claimant;
    private long token;
    private List<Row> inherited;
    private List<String> recentlyDead = List.of();
    private long renewals;
    private long confirmedUntil;
    private @Nullable Ending confirmedEnding;

    private QueueGrantedClaim(
            QueueTable table, Slots slots, Slots.Slot slot, Row claim, long token, List<Row> inherited) {
        this.table = table;
        this.slots = slots;
        this.slot = slot;
        this.claim = claim;
        lease = claim.lease();
        claimant = claim.claimant();
        this.token = token;
        this.inherited = inherited;
        confirmedUntil = claim.expiresAt();
    }

    static QueueGrantedClaim entered(
            QueueTable table,
            Slots slots,
            Slots.Slot slot,
            Row claim,
            QueueRules.Enter entry,
            List<String> recentlyDead) {
        QueueGrantedClaim held = new QueueGrantedClaim(table, slots, slot, claim, entry.token(), entry.abandoned());
        held.recentlyDead = recentlyDead;
        return held;
    }

    static QueueGrantedClaim adopted(QueueTable table, Slots slots, Row claim) {
        long token = claim.state() == Row.State.HELD ? claim.token() : claim.tokenCeiling();
        return new QueueGrantedClaim(
                table, slots, Slots.Slot.unshared(claim.name(), claim.slot()), claim, token, List.of());
    }

    @Override
    public CompletableFuture<Boolean> renew() {
        if (!Slots.isDetachable(claim.slot())) {
            return renewAt(++renewals);
        }
        // Any client may renew it, so the step is the server's time: a row can hide only an older one.
        return table.read(claim.name(), claim.slot(), Lane.RENEWAL)
                .thenCompose(seen -> renewAt(1 + Math.max(0, seen.now() - claim.since()) / (lease / STEPS_PER_LEASE)));
    }

    // Each renewal has a higher version than the last, so one that lands late is never read.
    @Override
    public void setLease(long nanos) {
        lease = TimeUnit.NANOSECONDS.toMicros(nanos);
    }

    private CompletableFuture<Boolean> renewAt(long step) {
        return step > Row.LAST_RENEWAL_STEP ? completedFuture(false) : writeHeld(step);
    }

    /** True if the claim is held, and its guard is not revoked. */
    private CompletableFuture<Boolean> writeHeld(long step) {
        long version = claim.seq() << Row.STEP_BITS | step;
        Row renewal = claimant.renewed(version, lease, confirmedUntil, claim.since(), token);
        return table.append(withMarkers(renewal), Lane.RENEWAL)
                .thenCompose(acknowledged -> table.read(claim.name(), claim.slot(), Lane.RENEWAL))
                .thenApply(seen -> {
                    Row mine = seen.slots().get(claim.slot());
                    if (mine == null || mine.version() < version) {
                        throw notVisible();
                    }
                    inherited = List.of();
                    confirmedUntil = Math.max(confirmedUntil, mine.expiresAt());
                    return mine.state() == Row.State.HELD
                            && mine.seq() == claim.seq()
                            && (mine.version() & Row.TOP_STEP) != REVOKED_STEP;
                });
    }

    @Override
    public CompletableFuture<Void> revokeGuard() {
        claimant = claimant.withId(Guard.revokedId(claim.id()));
        return writeHeld(REVOKED_STEP).thenAccept(usable -> {});
    }

    // Every later claim reads this one's rows, and takes a token above theirs.
    @Override
    public CompletableFuture<OptionalLong> raiseTokenAbove(long storedToken) {
        // A holder that has been succeeded finds its successor's token in the store, and must not rise above it.
        return renew().thenCompose(stillHeld -> {
            if (!stillHeld) {
                return completedFuture(OptionalLong.empty());
            }
            token = Math.max(token, storedToken + 1);
            slots.entered(token);
            long raised = token;
            return renew().thenApply(recorded -> recorded ? OptionalLong.of(raised) : OptionalLong.empty());
        });
    }

    @Override
    public List<String> recentlyDead() {
        return recentlyDead;
    }

    @Override
    public OptionalLong handOff() {
        slots.entered(++token);
        return OptionalLong.of(token);
    }

    @Override
    public Optional<String> guard() {
        return Optional.of(table.guard(claim));
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        long cool = TimeUnit.NANOSECONDS.toMicros(ending.coolNanos());
        List<Row> rows = new ArrayList<>();
        if (ending instanceof Ending.Released) {
            rows.addAll(withMarkers(cool > 0 ? cooling(claim.slot(), cool) : tombstone(Row.State.RELEASED)));
        } else {
            rows.add(tombstone(ending.leavesWorkHalfDone() ? Row.State.ABANDONED : Row.State.RELEASED));
            if (cool > 0) {
                // The claim's own slot keeps the news for the next holder.
                rows.add(cooling(claim.slot() + ".cool", cool));
            }
        }
        return table.append(rows, Lane.ORDINARY).thenRun(() -> confirmedEnding = ending);
    }

    @Override
    public void forget() {
        if (confirmedEnding == null || confirmedEnding.leavesWorkHalfDone()) {
            slots.retire(slot);
        } else {
            slots.freeAfter(slot, confirmedEnding.coolNanos());
        }
    }

    // In the statement that is sent anyway, so no later holder can enter without seeing them.
    private List<Row> withMarkers(Row row) {
        return inherited.isEmpty()
                ? List.of(row)
                : Stream.concat(Stream.of(row), inherited.stream().map(Row::seenMarker))
                        .toList();
    }

    private Row cooling(String inSlot, long remaining) {
        return claim.claimant().inSlot(inSlot).cooling(claim.seq(), remaining, claim.since(), token);
    }

    private Row tombstone(Row.State state) {
        return claim.claimant().ended(state, state.versionIn(claim.seq()), claim.since(), token, token);
    }

    static StoreException notVisible() {
        return StoreException.unavailable("ClickHouse acknowledged a row that the next read did not return. If several"
                + " servers answer at this address, use protocol=keeper; otherwise look for a row policy on the table");
    }
}
