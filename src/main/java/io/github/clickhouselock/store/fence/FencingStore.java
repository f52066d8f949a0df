package io.github.clickhouselock.store.fence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Guard;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.table.Table;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Adds the fence to a protocol that has guards: no statement or mutation with an earlier holder's guard outlasts its hold. */
public final class FencingStore implements LockStore {
    private final Loop loop;
    private final LockStore store;
    private final Fence fence;

    public FencingStore(Loop loop, LockStore store, Jdbc jdbc, Table lockTable) {
        this.loop = loop;
        this.store = store;
        FenceGrants grants = new FenceGrants(loop, jdbc);
        fence = new Fence(
                lockTable, grants, new GuardedStatements(loop, jdbc, grants), new Mutations(loop, jdbc, grants));
    }

    @Override
    public Contender contend(ClaimSpec spec) {
        return new FencingContender(loop, store, fence, spec);
    }

    // An earlier release by this id may have failed half-way. Nobody here knows whether the guard was used.
    @Override
    public CompletableFuture<Optional<Adopted>> adopt(String name, String id) {
        return store.adopt(name, id)
                .thenCompose(
                        found -> found.isPresent() ? completedFuture(found) : store.adopt(name, Guard.revokedId(id)))
                .thenApply(found -> found.map(adopted -> new Adopted(
                        FencedClaim.adopted(adopted.claim(), fence, name, id),
                        adopted.liveUntil(),
                        adopted.leaseNanos())));
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> status(String name) {
        return store.status(name);
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> list(Scope scope) {
        return store.list(scope);
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> forceRelease(String name) {
        return store.forceRelease(name);
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> reap(Scope scope) {
        return store.reap(scope);
    }

    @Override
    public CompletableFuture<Void> check() {
        return store.check();
    }

    @Override
    public void close() {
        store.close();
    }
}
