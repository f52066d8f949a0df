package io.github.clickhouselock.store;

import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** One contender for one name, from its first write to its last. */
public interface Claim {
    /** Every protocol leaves more than this much room above a claim's token. */
    int HANDOFFS = 16_000;

    /** Runs one round of the protocol. Rounds never overlap, and a failed one may be followed by another. */
    CompletableFuture<RoundResult> advance();

    /**
     * Extends a granted claim by its lease, counted from no earlier than this call. False means that it is gone for
     * good. A slow renewal may be overlapped by the next.
     */
    CompletableFuture<Boolean> renew();

    /**
     * The token for another holder in this client to go on under the same claim, with nothing written. Empty if the protocol has no tokens. Called at most {@link #HANDOFFS} times.
     */
    OptionalLong handOff();

    /** Ends the claim, even while a round is in flight. Called again after a failure. */
    CompletableFuture<Void> end(Ending ending);

    /** The last call, whether or not the claim could be ended. */
    void forget();
}
