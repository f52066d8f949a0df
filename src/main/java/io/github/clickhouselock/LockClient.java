package io.github.clickhouselock;

import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.GroupWaiter;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.engine.Waiter;
import io.github.clickhouselock.internal.ClientInternals;
import io.github.clickhouselock.internal.FinishedKeys;
import io.github.clickhouselock.internal.PendingLock;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Locks in one ClickHouse table: no two valid {@link Lease}s that conflict exist at once, across all clients of the table.
 * Thread-safe; share one per table. Leases are not re-entrant.
 *
 * <pre>{@code
 * try (LockClient locks = LockClient.builder().serverUrl("http://localhost:8123/etl").build();
 *         Lease lease = locks.acquire(LockRequest.of("sales").withKey("2025-01"))) {
 *     reload(lease.token());
 * }
 * }</pre>
 *
 * <p>Every method that talks to ClickHouse throws {@link LockStoreException} when it fails or does not answer.
 */
public final class LockClient implements AutoCloseable {
    private static final String NO_SUCH_HOLD =
            "no live hold has that id. It expired or was released, or another client took it without withReleaseOnClose(false), which in a route is releaseOnCompletion=false";

    static {
        ClientInternals.Access.provide(client -> ((LockClient) client).new Internals());
    }

    final LockEngine engine;
    final Protocol protocol;
    private final Supplier<Optional<Protocol>> inUse;
    private final Stores stores;
    private final Events events;
    private final String clientId;

    private final Duration requestTimeout;
    private final Runnable retireThreads;
    private final AtomicLong requests = new AtomicLong();

    LockClient(
            LockEngine engine,
            Stores stores,
            Events events,
            String clientId,
            Protocol protocol,
            Supplier<Optional<Protocol>> inUse,
            Duration requestTimeout,
            Runnable retireThreads) {
        this.engine = engine;
        this.stores = stores;
        this.events = events;
        this.clientId = clientId;
        this.protocol = protocol;
        this.inUse = inUse;
        this.requestTimeout = requestTimeout;
        this.retireThreads = retireThreads;
    }

    /** Starts configuring a client. */
    public static LockClientBuilder builder() {
        return new LockClientBuilder();
    }

    /** How operators see this client, as in {@link LockInfo#owner}. */
    public String owner() {
        return events.owner();
    }

    /**
     * Waits for the lock on this thread.
     *
     * @throws LockTimeoutException if it stayed busy
     * @throws CancellationException if the client was closed
     * @throws InterruptedException after withdrawing the claim
     */
    public Lease acquire(LockRequest request) throws InterruptedException {
        long askedAt = System.nanoTime();
        Waiter waiter = enqueue(request);
        try {
            return events.leaseOrThrow(this, request, waiter.outcome().get(), askedAt);
        } catch (InterruptedException e) {
            waiter.cancel();
            waiter.outcome().thenAccept(LockClient::discard);
            throw e;
        } catch (ExecutionException e) {
            throw new IllegalStateException("An outcome is never exceptional", e);
        }
    }

    /**
     * Takes the lock if it can be had, and returns empty if it is busy. It tries once, unless the request has a {@link
     * LockRequest#withTimeout timeout} of its own. A failure of ClickHouse is still an exception.
     */
    public Optional<Lease> tryAcquire(LockRequest request) throws InterruptedException {
        try {
            return Optional.of(acquire(request.tryingOnceByDefault()));
        } catch (LockTimeoutException busy) {
            return Optional.empty();
        }
    }

    /**
     * Waits for the lock without holding a thread. The future completes on one of the client's threads, which may
     * block, and fails as {@link #acquire} does. Cancelling it withdraws the claim.
     */
    public CompletableFuture<Lease> acquireAsync(LockRequest request) {
        long askedAt = System.nanoTime();
        Waiter waiter = enqueue(request);
        return deliver(
                waiter.outcome(),
                waiter::cancel,
                waiter::giveWay,
                outcome -> events.leaseOrThrow(this, request, outcome, askedAt),
                LockClient::discard);
    }

    /**
     * Takes up to 100 locks, all or none, within the shortest of their timeouts. Callers may list them in any order
     * without risk of a deadlock. It fails as {@link #acquire} does.
     */
    public LeaseGroup acquireAll(Collection<LockRequest> requests) throws InterruptedException {
        long askedAt = System.nanoTime();
        GroupRequest group = GroupRequest.of(requests, protocol);
        GroupWaiter waiter = enqueue(group);
        try {
            return groupOrThrow(group, waiter.result().get(), askedAt);
        } catch (InterruptedException e) {
            waiter.cancel();
            waiter.result().thenAccept(LockClient::discard);
            throw e;
        } catch (ExecutionException e) {
            throw new IllegalStateException("An outcome is never exceptional", e);
        }
    }

    /** {@link #acquireAll} without holding a thread, like {@link #acquireAsync}. */
    public CompletableFuture<LeaseGroup> acquireAllAsync(Collection<LockRequest> requests) {
        long askedAt = System.nanoTime();
        GroupRequest group = GroupRequest.of(requests, protocol);
        GroupWaiter waiter = enqueue(group);
        return deliver(
                waiter.result(),
                waiter::cancel,
                waiter::giveWay,
                result -> groupOrThrow(group, result, askedAt),
                LockClient::discard);
    }

    private LeaseGroup groupOrThrow(GroupRequest group, GroupWaiter.Result result, long askedAt) {
        if (result instanceof GroupWaiter.None none) {
            throw events.failure(group.requests().get(none.request()).name(), none.outcome(), askedAt);
        }
        List<Hold> holds = ((GroupWaiter.All) result).holds();
        return new LeaseGroup(IntStream.range(0, holds.size())
                .mapToObj(i ->
                        events.leaseOrThrow(this, group.requests().get(i), new Outcome.Acquired(holds.get(i)), askedAt))
                .toList());
    }

    /** Passes the engine's outcome to a caller who may give up at any time. */
    private <O, T> CompletableFuture<T> deliver(
            CompletableFuture<O> outcome,
            Runnable cancel,
            Runnable giveWay,
            Function<O, T> unpack,
            Consumer<O> discard) {
        CompletableFuture<T> result = new PendingLock<>(giveWay);
        result.whenComplete((granted, failure) -> {
            if (!outcome.isDone()) {
                cancel.run();
            }
        });
        outcome.thenAcceptAsync(
                known -> {
                    try {
                        if (result.isDone() || !result.complete(unpack.apply(known))) {
                            discard.accept(known);
                        }
                    } catch (RuntimeException | Error e) {
                        discard.accept(known);
                        result.completeExceptionally(e);
                    }
                },
                events.callbacks());
        return result;
    }

    private Waiter enqueue(LockRequest request) {
        return engine.acquire(withNewId(request));
    }

    private GroupWaiter enqueue(GroupRequest group) {
        return new GroupWaiter(
                engine,
                group.requests().stream()
                        .map(request -> group.timeout().isZero() ? request.withTimeout(Duration.ZERO) : request)
                        .<Supplier<AcquireRequest>>map(request -> () -> withNewId(request))
                        .toList(),
                group.timeout().toNanos());
    }

    private AcquireRequest withNewId(LockRequest request) {
        return request.toAcquireRequest(clientId + "-" + requests.incrementAndGet(), protocol, requestTimeout);
    }

    StateStore states() {
        return supported(stores.states(), "Stored state");
    }

    private final class Internals implements ClientInternals {
        @Override
        public void requireMoreThanLocks(String feature) {
            protocol.capabilities().require(feature);
        }

        @Override
        public void renewFor(AutoCloseable lease, Duration time) {
            ((Lease) lease).renewFor(time);
        }

        @Override
        public Optional<String> protocolInUse() {
            return inUse.get().map(known -> known.capabilities().protocol());
        }

        @Override
        public void awaitMutations(AutoCloseable lease) {
            ((Lease) lease).awaitMutations();
        }

        @Override
        public void checkStateTable() {
            answer(engine.ask(locks -> states().read("", 0)));
        }

        @Override
        public FinishedKeys finishedKeys() {
            return new StoredKeys(engine, supported(stores.keys(), "An idempotent repository"));
        }
    }

    private <T> T supported(@Nullable T store, String feature) {
        if (store == null) {
            throw new UnsupportedOperationException(protocol.capabilities().refusal(feature));
        }
        return store;
    }

    private static void discard(GroupWaiter.Result unwanted) {
        if (unwanted instanceof GroupWaiter.All all) {
            all.holds().forEach(Hold::decline);
        }
    }

    private static void discard(Outcome unwanted) {
        if (unwanted instanceof Outcome.Acquired acquired) {
            acquired.hold().decline();
        }
    }

    /**
     * Releases a hold by its {@link Lease#id}. Any client may do so if it was taken {@link
     * LockRequest#withReleaseOnClose to be released this way}; otherwise only its own may, and the open lease is lost.
     *
     * @throws LockLostException if that hold is no longer live
     */
    public void release(String name, String id) {
        if (!answer(engine.release(Limits.name(name), id))) {
            throw new LockLostException(name, NO_SUCH_HOLD);
        }
    }

    /**
     * Extends a hold by its own lease. It reaches the same holds as {@link #release}.
     *
     * @throws LockLostException if that hold is no longer live
     */
    public void renew(String name, String id) {
        if (!answer(engine.renew(Limits.name(name), id))) {
            throw new LockLostException(name, NO_SUCH_HOLD);
        }
    }

    /** Who holds and who waits for the lock with this full name. */
    public LockStatus status(String name) {
        Limits.name(name);
        Map<Boolean, List<LockInfo>> byWaiting = LockInfo.of(answer(engine.ask(store -> store.status(name)))).stream()
                .filter(info -> info.state() != LockInfo.State.STALE)
                .collect(Collectors.partitioningBy(info -> info.state() == LockInfo.State.WAITING));
        return new LockStatus(name, byWaiting.getOrDefault(false, List.of()), byWaiting.getOrDefault(true, List.of()));
    }

    /** The claims on {@code name} and {@code name:…}, or on every lock for {@code *}. */
    public List<LockInfo> list(String name) {
        Scope scope = new Scope(Limits.name(name));
        return LockInfo.of(answer(engine.ask(store -> store.list(scope))));
    }

    /**
     * The holds and failed waits that have ended since a time, on the locks that {@link #list} covers: the newest
     * 10,000, oldest first. Only clients that keep {@link LockClientBuilder#history history} leave any.
     */
    public List<LockHistoryEntry> history(String name, Instant since) {
        return events.history().read(new Scope(Limits.name(name)), since);
    }

    /** Breaks the lock with this full name, and returns its holders. They run on until their next renewal. */
    public List<LockInfo> forceRelease(String name) {
        List<LockInfo> holders = LockInfo.of(answer(engine.forceRelease(Limits.name(name))));
        holders.forEach(events::forced);
        return holders;
    }

    /** Returns the stale claims among those that {@link #list} covers, and marks them so as not to return them again. */
    public List<LockInfo> cleanup(String name) {
        Scope scope = new Scope(Limits.name(name));
        List<LockInfo> stale = LockInfo.of(answer(engine.ask(store -> store.reap(scope))));
        stale.forEach(events::reaped);
        return stale;
    }

    /**
     * Returns normally if ClickHouse answers, the table is right and writable, and every renewal is on time. Creates
     * the table if it is missing and that is allowed.
     */
    public void check() {
        answer(engine.ask(LockStore::check));
        List<String> late = answer(engine.lateRenewals());
        if (!late.isEmpty()) {
            throw new LockStoreException(StoreException.unavailable("The renewal of " + late.size()
                    + " lock(s) is overdue, such as " + Text.quote(late.get(0)) + "; check the server's load"));
        }
    }

    /**
     * Cancels the waiters, and waits up to two seconds for leases to be closed and releases to land. A lease that is
     * still open then is lost, and its lock is left to expire, because its work may still be running.
     */
    @Override
    public void close() {
        engine.close().join();
        events.history().close();
        retireThreads.run();
    }

    // Every future of the engine has a deadline of its own.
    static <T> T answer(CompletableFuture<T> future) {
        try {
            return future.join();
        } catch (CompletionException e) {
            throw new LockStoreException(StoreException.of(e));
        }
    }
}
