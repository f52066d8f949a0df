package io.github.clickhouselock.store;

import java.util.concurrent.CompletableFuture;

/** A claim that has not been granted. Once it is, the {@link GrantedClaim} in its last result takes its place. */
public interface Contender extends Claim {
    /** Runs one round of the protocol. Rounds never overlap, and a failed one may be followed by another. */
    CompletableFuture<RoundResult> advance();
}
