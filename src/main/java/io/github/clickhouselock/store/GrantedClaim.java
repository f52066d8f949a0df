package io.github.clickhouselock.store;

import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** A claim that has been granted. */
public interface GrantedClaim extends Claim {
    /** Part of the stored formats: the next claim's token is at least this much higher, unless this one records its last. */
    int TOKEN_ROOM = 16_384;

    /** For how long after a claim has died its holder is expected to wake and use its guard, in microseconds. */
    long RECENTLY = TimeUnit.MINUTES.toMicros(15);

    /**
     * Extends the claim by its lease, counted from no earlier than this call. False means that it is gone for good. A
     * slow renewal may be overlapped by the next.
     */
    CompletableFuture<Boolean> renew();

    /**
     * The lease, in nanoseconds, of the renewals from now on. Once one of them has succeeded, no earlier write that lands
     * late makes the claim expire sooner. Not for a claim that other clients may renew.
     */
    void setLease(long lease);

    /**
     * The token for another holder in this client to go on under the same claim, with nothing written. Empty if the
     * protocol has no tokens. Called fewer than {@link #TOKEN_ROOM} times.
     */
    OptionalLong handOff();

    /** Its {@link Guard}, if the protocol has them. May be called from any thread. */
    Optional<String> guard();

    /** Fails, naming the grants, unless this client can see what carries a guard. May be called from any thread. */
    default CompletableFuture<Void> proveFence() {
        return CompletableFuture.completedFuture(null);
    }

    /** The text of {@link #guard}, for a holder that will ask for {@link #guard} if the end of this claim has anything to fence. */
    default Optional<String> unannouncedGuard() {
        return guard();
    }

    /** Empty if no server checks its guard. */
    default Optional<GuardedMutations> mutations() {
        return Optional.empty();
    }

    /** The ids of the claims on its name that died {@link #RECENTLY}, as far as the read that granted it showed them. */
    default List<String> recentlyDead() {
        return List.of();
    }

    /** Makes its guard false for good, and keeps the lock. Called again after a failure. */
    CompletableFuture<Void> revokeGuard();

    /**
     * Renews it, and makes sure that what it and later holders store is ordered after a write with this token, even
     * though that token is higher than its own. Returns the token to write with, or empty if the claim is gone.
     */
    CompletableFuture<OptionalLong> raiseTokenAbove(long storedToken);
}
