package io.github.clickhouselock.store.queue;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Claim;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.queue.QueueTable.Lane;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** A claim that has entered: its renewals and its tombstone. */
final class QueueHeldClaim implements Claim {
    private static final int STEPS_PER_LEASE = 200;

    private final QueueTable table;
    private final Row claim;
    private final long lease;
    private long token;
    private List<Row> inherited;
    private long renewals;
    private long confirmedUntil;

    private QueueHeldClaim(QueueTable table, Row claim, long lease, long token, List<Row> inherited) {
        this.table = table;
        this.claim = claim;
        this.lease = lease;
        this.token = token;
        this.inherited = inherited;
        confirmedUntil = claim.expiresAt();
    }

    static QueueHeldClaim entered(QueueTable table, Row claim, long lease, QueueRules.Enter entry) {
        return new QueueHeldClaim(table, claim, lease, entry.token(), entry.abandoned());
    }

    static QueueHeldClaim adopted(QueueTable table, Row claim) {
        long token = claim.state() == Row.State.HELD ? claim.token() : claim.tokenCeiling();
        return new QueueHeldClaim(table, claim, claim.lease(), token, List.of());
    }

    @Override
    public CompletableFuture<RoundResult> advance() {
        throw new IllegalStateException("Already granted");
    }

    @Override
    public CompletableFuture<Boolean> renew() {
        if (!Slots.isDetachable(claim.slot())) {
            return renewAt(++renewals);
        }
        // Any client may renew it, so the step is the server's time: a row can hide only an older one.
        return table.read(claim.name(), Lane.RENEWAL)
                .thenCompose(seen -> renewAt(1 + Math.max(0, seen.now() - claim.since()) / (lease / STEPS_PER_LEASE)));
    }

    private CompletableFuture<Boolean> renewAt(long step) {
        if (step > Row.LAST_RENEWAL_STEP) {
            return completedFuture(false);
        }
        long version = claim.seq() << Row.STEP_BITS | step;
        return table.append(withMarkers(row(Row.State.HELD, version, lease)), Lane.RENEWAL)
                .thenCompose(acknowledged -> table.read(claim.name(), Lane.RENEWAL))
                .thenApply(seen -> {
                    Row mine = seen.slots().get(claim.slot());
                    if (mine == null || mine.version() < version) {
                        throw notVisible();
                    }
                    inherited = List.of();
                    confirmedUntil = Math.max(confirmedUntil, mine.expiresAt());
                    return mine.state() == Row.State.HELD && mine.seq() == claim.seq();
                });
    }

    @Override
    public OptionalLong handOff() {
        return OptionalLong.of(++token);
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        List<Row> rows;
        if (ending instanceof Ending.Released released) {
            long cool = TimeUnit.NANOSECONDS.toMicros(Math.max(0, released.coolNanos()));
            rows = withMarkers(tombstone(cool > 0 ? Row.State.COOLING : Row.State.RELEASED, cool));
        } else {
            rows = List.of(tombstone(ending instanceof Ending.Abandoned ? Row.State.ABANDONED : Row.State.RELEASED, 0));
        }
        return table.append(rows, Lane.ORDINARY);
    }

    @Override
    public void forget() {}

    // In the statement that is sent anyway, so no later holder can enter without seeing them.
    private List<Row> withMarkers(Row row) {
        return inherited.isEmpty()
                ? List.of(row)
                : Stream.concat(Stream.of(row), inherited.stream().map(Row::seenMarker))
                        .toList();
    }

    private Row tombstone(Row.State state, long lease) {
        return row(state, state.versionIn(claim.seq()), lease);
    }

    private Row row(Row.State state, long version, long lease) {
        return new Row(
                claim.name(),
                claim.slot(),
                version,
                state,
                claim.id(),
                claim.owner(),
                0,
                lease,
                state == Row.State.HELD ? confirmedUntil : token,
                claim.since(),
                token,
                claim.permits(),
                "");
    }

    static StoreException notVisible() {
        return StoreException.unavailable("ClickHouse acknowledged a row that the next read did not return. If several"
                + " servers answer at this address, use protocol=keeper; otherwise look for a row policy on the table");
    }
}
