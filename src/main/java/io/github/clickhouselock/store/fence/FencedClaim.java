package io.github.clickhouselock.store.fence;

import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.HeldClaim;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;

/** A held claim that, if its guard was used, lets the next holder in only when no statement with that guard runs. */
final class FencedClaim implements HeldClaim {
    private final HeldClaim claim;
    private final GuardedStatements statements;
    private final String name;
    private final String id;
    private volatile boolean guarded;

    /** {@code guarded} if its guard may have been used elsewhere. */
    FencedClaim(HeldClaim claim, GuardedStatements statements, String name, String id, boolean guarded) {
        this.claim = claim;
        this.statements = statements;
        this.name = name;
        this.id = id;
        this.guarded = guarded;
    }

    @Override
    public Optional<String> guard() {
        guarded = true;
        return claim.guard();
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        // After a loss the next holder does this, as it must after a crash at any point in here.
        if (!guarded || !(ending instanceof Ending.Released)) {
            return claim.end(ending);
        }
        return claim.revokeGuard()
                .thenCompose(revoked -> statements.end(name, List.of(id)))
                .thenCompose(ended -> {
                    guarded = false;
                    return claim.end(ending);
                });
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
        return claim.handOff();
    }

    @Override
    public CompletableFuture<Void> revokeGuard() {
        return claim.revokeGuard();
    }

    @Override
    public CompletableFuture<OptionalLong> outrank(long storedToken) {
        return claim.outrank(storedToken);
    }

    @Override
    public void forget() {
        claim.forget();
    }
}
