package io.github.clickhouselock.store.fence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.GrantedClaim;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.store.StoreException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Holds back a grant until the statements and mutations of the dead holders before it have ended. */
final class FencingContender implements Contender {
    private final Loop loop;
    private final LockStore store;
    private final Fence fence;
    private final ClaimSpec spec;
    private Contender contender;
    /** Granted by the store, and not passed on. */
    private @Nullable GrantedClaim withheld;

    private boolean ended;

    FencingContender(Loop loop, LockStore store, Fence fence, ClaimSpec spec) {
        this.loop = loop;
        this.store = store;
        this.fence = fence;
        this.spec = spec;
        contender = store.contend(spec);
    }

    @Override
    public CompletableFuture<RoundResult> advance() {
        GrantedClaim unfenced = withheld;
        if (unfenced != null) {
            return startAgain(unfenced);
        }
        return contender
                .advance()
                .thenCompose(result ->
                        result instanceof RoundResult.Granted grant && !ended ? fence(grant) : completedFuture(result));
    }

    // A withdrawal leaves the dead holders for the next claim to find.
    private CompletableFuture<RoundResult> startAgain(GrantedClaim unfenced) {
        return unfenced.end(new Ending.Withdrawn()).thenApply(withdrawn -> {
            if (!ended) {
                unfenced.forget();
                withheld = null;
                contender = store.contend(spec);
            }
            return new RoundResult.Settling(List.of(), 0);
        });
    }

    private CompletableFuture<RoundResult> fence(RoundResult.Granted grant) {
        withheld = grant.claim();
        List<String> recentlyDead = grant.claim().recentlyDead();
        if (!grant.abandoned() && recentlyDead.isEmpty()) {
            return completedFuture(passOn(grant, grant.sentAt()));
        }
        Guards dead = earlier(grant)
                .withClaims(Stream.concat(grant.deadPredecessors().stream(), recentlyDead.stream())
                        .distinct()
                        .toList());
        return (grant.abandoned() ? fence.end(dead) : fence.mutations().clear(dead)).thenCompose(gone -> {
            long now = loop.nanoTime();
            if (ended || now - grant.sentAt() < spec.lease() / 3) {
                return completedFuture(passOn(grant, grant.sentAt()));
            }
            if (!isSurelyHeld(grant)) {
                throw StoreException.tooSlow();
            }
            return grant.claim().renew().thenApply(renewed -> {
                if (!renewed || !isSurelyHeld(grant)) {
                    throw StoreException.tooSlow();
                }
                return passOn(grant, now);
            });
        });
    }

    // Beside a holder that is not exclusive, one with a lower token may still be inside.
    private Guards earlier(RoundResult.Granted grant) {
        return fence.noGuardsOf(spec.name())
                .withClaims(grant.deadPredecessors())
                .withTokensBelow(
                        spec.permits() == Sharing.EXCLUSIVE ? grant.info().token() : 0);
    }

    private boolean isSurelyHeld(RoundResult.Granted grant) {
        return loop.nanoTime() - grant.sentAt() < spec.lease() * 4 / 5;
    }

    private RoundResult passOn(RoundResult.Granted grant, long sentAt) {
        GrantedClaim fenced =
                new FencedClaim(grant.claim(), fence, spec.id(), grant.info().token(), earlier(grant));
        return new RoundResult.Granted(fenced, grant.info(), grant.deadPredecessors(), sentAt);
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        ended = true;
        return (withheld != null ? withheld : contender).end(ending);
    }

    @Override
    public void forget() {
        (withheld != null ? withheld : contender).forget();
    }
}
