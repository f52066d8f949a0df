package io.github.clickhouselock.store.queue;

import io.github.clickhouselock.store.queue.Row.State;

/** What all rows of one claim have in common, with a factory for each state. Times are microseconds. */
record Claimant(String name, String slot, String id, String owner, int permits) {
    /** {@code place} is zero in a contender's first row, whose own time is its place. */
    Row claimed(long seq, long lease, long place, long tokenFloor) {
        return row(State.CLAIMED, State.CLAIMED.versionIn(seq), lease, place, 0, tokenFloor);
    }

    Row waiting(long seq, long lease, long place, long tokenFloor) {
        return row(State.WAITING, State.WAITING.versionIn(seq), lease, place, 0, tokenFloor);
    }

    /** Ends a claim that never entered. */
    Row withdrawn(long seq, long place, long tokenFloor) {
        return row(State.RELEASED, State.RELEASED.versionIn(seq), 0, place, 0, tokenFloor);
    }

    Row renewed(long version, long lease, long landBefore, long heldSince, long token) {
        return row(State.HELD, version, lease, landBefore, heldSince, token);
    }

    /** Ends a claim that may have entered. Nobody's token in it was above {@code tokenCeiling}. */
    Row ended(State state, long version, long heldSince, long lastKnownToken, long tokenCeiling) {
        return row(state, version, 0, lastKnownToken, heldSince, tokenCeiling);
    }

    Row cooling(long seq, long remaining, long heldSince, long token) {
        return row(State.COOLING, State.COOLING.versionIn(seq), remaining, token, heldSince, token);
    }

    Row seen(long seq) {
        return row(State.SEEN, State.SEEN.versionIn(seq), 0, 0, 0, 0);
    }

    Claimant withId(String other) {
        return new Claimant(name, slot, other, owner, permits);
    }

    Claimant inSlot(String other) {
        return new Claimant(name, other, id, owner, permits);
    }

    private Row row(State state, long version, long lease, long ticket, long heldSince, long token) {
        return new Row(name, slot, version, state, id, owner, 0, lease, ticket, heldSince, token, permits, "");
    }
}
