package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.GrantedClaim;

/**
 * One version of one slot, column by column. A {@link Claimant} makes them. Times are microseconds, by the server's clock.
 *
 * @param slot the {@code client_id} column: a client writes one claim at a time to each of its slots
 * @param lockedAt set by the server; zero in a row that is yet to be written
 * @param ticket by its state, the {@link #place}, the {@link #renewalDeadline} or the {@link #lastKnownToken}
 * @param heldSince when the hold began; zero until it is known
 * @param token at least the last token that this slot entered with
 * @param behind in a claim that a 1.0.0 client made ahead of its turn, the {@link #claimKey} of the claim that it waits for
 */
public record Row(
        String name,
        String slot,
        long version,
        State state,
        String id,
        String owner,
        long lockedAt,
        long lease,
        long ticket,
        long heldSince,
        long token,
        int permits,
        String behind) {

    static final int STEP_BITS = 24;
    static final long TOP_STEP = (1L << STEP_BITS) - 1;
    static final long LAST_RENEWAL_STEP = TOP_STEP - 8;

    private static final String SEEN_SUFFIX = ".seen";

    /** The {@code state} column. A state that ends a claim has a fixed step, so that rival endings have one order. */
    public enum State {
        CLAIMED(0),
        WAITING(0),
        HELD(0),
        ABANDONED(TOP_STEP - 3),
        REAPED(TOP_STEP - 2),
        RELEASED(TOP_STEP - 1),
        COOLING(TOP_STEP - 1),
        FORCED(TOP_STEP),
        /** In a slot of its own: a later holder has learnt of the abandoned claim with this {@code seq}. */
        SEEN(TOP_STEP);

        private final long step;

        State(long step) {
            this.step = step;
        }

        long versionIn(long seq) {
            return seq << STEP_BITS | step;
        }
    }

    /** As a table stores it. */
    public Row stampedAt(long time) {
        return new Row(name, slot, version, state, id, owner, time, lease, ticket, heldSince, token, permits, behind);
    }

    /** Only a claim sets a token. */
    Row withTokenFloor(long floor) {
        return (state != State.CLAIMED || token >= floor)
                ? this
                : new Row(
                        name, slot, version, state, id, owner, lockedAt, lease, ticket, heldSince, floor, permits,
                        behind);
    }

    long seq() {
        return version >>> STEP_BITS;
    }

    String claimKey() {
        return slot + "/" + seq();
    }

    long expiresAt() {
        return lockedAt + lease;
    }

    Claimant claimant() {
        return new Claimant(name, slot, id, owner, permits);
    }

    /** Of a renewal: the expiry that it had to land before. */
    private long renewalDeadline() {
        return ticket;
    }

    /** Of a tombstone: its holder's token, as far as its writer knew. */
    private long lastKnownToken() {
        return ticket;
    }

    /** Of a contender: the time of its first row, which orders the line. */
    long place() {
        return ticket == 0 ? lockedAt : ticket;
    }

    long since() {
        if (state == State.WAITING) {
            return place();
        }
        return heldSince == 0 ? lockedAt : heldSince;
    }

    /** Whether its client may be inside. A first claim enters without another write, so it counts. */
    boolean isClaim() {
        return state == State.CLAIMED || state == State.HELD;
    }

    boolean blocksAt(long time) {
        return (isClaim() || state == State.COOLING) && expiresAt() > time;
    }

    boolean waitsAt(long time) {
        return state == State.WAITING && expiresAt() > time;
    }

    /** A renewal that came after the expiry: someone may have judged the claim dead in between. */
    boolean landedLate() {
        return state == State.HELD && lockedAt >= renewalDeadline();
    }

    /** Dead, and not yet reported by a cleanup. */
    boolean isStaleAt(long time) {
        return state == State.ABANDONED || (isClaim() && expiresAt() <= time);
    }

    long entryToken() {
        return state == State.CLAIMED ? Math.max(lockedAt, token + 1) : token;
    }

    /**
     * No token of this claim can be higher. A duplicated request gives a claim two {@code lockedAt}s, and its holder
     * may have read the other one, but both lie before either expiry.
     */
    long tokenCeiling() {
        if (!isClaim()) {
            return token;
        }
        return (state == State.CLAIMED ? Math.max(expiresAt(), token + 1) : token) + GrantedClaim.TOKEN_ROOM;
    }

    /** The tombstone that someone other than its holder writes. */
    Row endedAs(State ending, long atVersion) {
        return claimant().ended(ending, atVersion, since(), shownToken(), tokenCeiling());
    }

    String seenSlot() {
        return slot + SEEN_SUFFIX;
    }

    Row seenMarker() {
        return claimant().inSlot(seenSlot()).seen(seq());
    }

    ClaimInfo toInfo(long now) {
        ClaimInfo.State shown;
        if (isStaleAt(now)) {
            shown = ClaimInfo.State.STALE;
        } else if (state == State.WAITING) {
            shown = ClaimInfo.State.WAITING;
        } else {
            shown = state == State.COOLING ? ClaimInfo.State.COOLING : ClaimInfo.State.HELD;
        }
        return new ClaimInfo(name, id, owner, shown, since(), expiresAt(), shownToken());
    }

    private long shownToken() {
        if (state == State.WAITING) {
            return 0;
        }
        return state == State.ABANDONED ? lastKnownToken() : entryToken();
    }
}
