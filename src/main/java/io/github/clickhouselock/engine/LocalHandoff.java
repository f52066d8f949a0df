package io.github.clickhouselock.engine;

import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.Sharing;
import java.util.Optional;
import java.util.OptionalLong;

/** Decides whether the next waiter in this client may go on under a claim, with no statement. */
final class LocalHandoff {

    private static final long TURN = AcquireRequest.TURN.toNanos();

    private final Loop loop;
    private final AcquireRequest first;
    private final RoundResult.Granted grant;
    private final long turnEnds;
    private int count;

    LocalHandoff(Loop loop, AcquireRequest first, RoundResult.Granted grant) {
        this.loop = loop;
        this.first = first;
        this.grant = grant;
        turnEnds = loop.nanoTime() + TURN;
    }

    /** How much longer the claim can be passed on; not positive if it no longer can. */
    long timeLeft(long deadline) {
        long now = loop.nanoTime();
        return count == GrantedClaim.TOKEN_ROOM - 1 ? 0 : Math.min(turnEnds - now, deadline - TURN - now);
    }

    /** The successor's id and token; empty if it must go through the store. */
    Optional<ClaimInfo> to(AcquireRequest next, long deadline) {
        if (timeLeft(deadline) <= 0 || !suits(next)) {
            return Optional.empty();
        }
        OptionalLong token = grant.claim().handOff();
        if (token.isEmpty()) {
            return Optional.empty();
        }
        ClaimInfo granted = grant.info();
        return Optional.of(new ClaimInfo(
                granted.name(),
                granted.id() + "." + ++count,
                granted.owner(),
                granted.state(),
                granted.since(),
                granted.expiresAt(),
                token.getAsLong()));
    }

    private boolean suits(AcquireRequest next) {
        return first.spec().permits() == Sharing.EXCLUSIVE
                && next.spec().permits() == Sharing.EXCLUSIVE
                && next.spec().lease() == first.spec().lease()
                && next.holdAtMost() == first.holdAtMost()
                && !next.spec().detachable();
    }
}
