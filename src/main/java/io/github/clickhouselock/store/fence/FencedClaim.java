package io.github.clickhouselock.store.fence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.GuardedMutations;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** A held claim that, if its guard was used, lets the next holder in only when nothing with that guard runs. */
final class FencedClaim implements GrantedClaim, GuardedMutations {
    private final GrantedClaim claim;
    private final Fence fence;
    private final String id;
    private final long token;
    /** Its claims are the dead ones that this one succeeded. */
    private final Guards earlier;

    private volatile boolean guarded;
    private boolean hasSeenUnfinished;

    FencedClaim(GrantedClaim claim, Fence fence, String id, long token, Guards earlier) {
        this.claim = claim;
        this.fence = fence;
        this.id = id;
        this.token = token;
        this.earlier = earlier;
    }

    /** Its guard may have been used elsewhere. */
    static FencedClaim adopted(GrantedClaim claim, Fence fence, String name, String id) {
        FencedClaim adopted = new FencedClaim(claim, fence, id, 0, fence.noGuardsOf(name));
        adopted.guarded = true;
        return adopted;
    }

    @Override
    public Optional<String> guard() {
        guarded = true;
        return unannouncedGuard();
    }

    @Override
    public CompletableFuture<Void> proveFence() {
        return fence.grants().prove(earlier.name());
    }

    @Override
    public Optional<String> unannouncedGuard() {
        return claim.guard().map(guard -> earlier.label(guard, token));
    }

    @Override
    public Optional<GuardedMutations> mutations() {
        return Optional.of(this);
    }

    @Override
    public CompletableFuture<Progress> progress() {
        return fence.mutations()
                .progress(own(), earlier.withClaims(List.of()), hasSeenUnfinished)
                .thenApply(progress -> {
                    hasSeenUnfinished |= !progress.unfinished().isEmpty();
                    return progress;
                });
    }

    @Override
    public CompletableFuture<Void> end() {
        return fence.mutations().clear(own());
    }

    private Guards own() {
        return earlier.withClaims(List.of(id));
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        // After a loss the next holder does this, as it must after a crash at any point in here.
        if (!(ending instanceof Ending.Released)) {
            return claim.end(ending);
        }
        return endOwn().thenCompose(ended -> clearEarlier()).thenCompose(cleared -> claim.end(ending));
    }

    private CompletableFuture<Void> endOwn() {
        return guarded
                ? claim.revokeGuard().thenCompose(revoked -> fence.end(own())).thenRun(() -> guarded = false)
                : completedFuture(null);
    }

    // A dead predecessor may have woken during this hold, and the next holder's read need not show it any more.
    private CompletableFuture<Void> clearEarlier() {
        return earlier.claimIds().isEmpty()
                ? completedFuture(null)
                : fence.mutations().clear(earlier);
    }

    @Override
    public CompletableFuture<Boolean> renew() {
        return claim.renew();
    }

    @Override
    public void setLease(long lease) {
        claim.setLease(lease);
    }

    @Override
    public OptionalLong handOff() {
        return earlier.claimIds().isEmpty() ? claim.handOff() : OptionalLong.empty();
    }

    @Override
    public CompletableFuture<Void> revokeGuard() {
        return claim.revokeGuard();
    }

    @Override
    public CompletableFuture<OptionalLong> raiseTokenAbove(long storedToken) {
        return claim.raiseTokenAbove(storedToken);
    }

    @Override
    public void forget() {
        claim.forget();
    }
}
