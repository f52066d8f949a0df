package io.github.clickhouselock;

import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.GroupWaiter;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.engine.Outcome;
import io.github.clickhouselock.events.Events;
import io.github.clickhouselock.events.Wait;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.PendingLock;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.keys.StoredKeys;
import io.github.clickhouselock.state.StoredStates;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.wiring.OwnServers;
import io.github.clickhouselock.wiring.Wiring;
import java.time.Duration;
import java.time.Instant;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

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

    final Wiring wiring;
    final Protocol protocol;
    private final LockEngine engine;
    private final Events events;

    LockClient(Wiring wiring) {
        this.wiring = wiring;
        protocol = Protocol.valueOf(wiring.protocol().name());
        engine = wiring.engine();
        events = wiring.events();
    }

    /** Starts configuring a client. */
    public static LockClientBuilder builder() {
        return new LockClientBuilder();
    }

    /** How operators see this client, as in {@link LockInfo#owner}. */
    public String owner() {
        return wiring.settings().owner();
    }

    /**
     * Waits for the lock on this thread.
     *
     * @throws LockTimeoutException if it stayed busy
     * @throws CancellationException if the client was closed
     * @throws InterruptedException after withdrawing the claim
     */
    public Lease acquire(LockRequest request) throws InterruptedException {
        return waitFor(request).onThisThread();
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
        return waitFor(request).on(wiring.callbacks());
    }

    /**
     * Takes up to 100 locks, all or none, within the shortest of their timeouts. Callers may list them in any order
     * without risk of a deadlock. It fails as {@link #acquire} does.
     */
    public LeaseGroup acquireAll(Collection<LockRequest> requests) throws InterruptedException {
        return waitFor(requests).onThisThread();
    }

    /** {@link #acquireAll} without holding a thread, like {@link #acquireAsync}. */
    public CompletableFuture<LeaseGroup> acquireAllAsync(Collection<LockRequest> requests) {
        return waitFor(requests).on(wiring.callbacks());
    }

    private Wait<Outcome, Lease> waitFor(LockRequest request) {
        long askedAt = System.nanoTime();
        return Wait.of(engine.acquire(withNewId(request)), outcome -> {
            if (outcome instanceof Outcome.Acquired acquired) {
                return new Lease(acquired.hold(), request, this, askedAt);
            }
            throw failure(request.name(), outcome, askedAt);
        });
    }

    private Wait<GroupWaiter.Result, LeaseGroup> waitFor(Collection<LockRequest> requests) {
        long askedAt = System.nanoTime();
        LeaseGroup.Request group = LeaseGroup.Request.of(requests, protocol);
        GroupWaiter waiter = new GroupWaiter(
                engine,
                group.requests().stream()
                        .map(request -> group.timeout().isZero() ? request.withTimeout(Duration.ZERO) : request)
                        .<Supplier<AcquireRequest>>map(request -> () -> withNewId(request))
                        .toList(),
                group.timeout().toNanos());
        return Wait.of(waiter, result -> {
            if (result instanceof GroupWaiter.None none) {
                throw failure(group.requests().get(none.request()).name(), none.outcome(), askedAt);
            }
            List<Hold> holds = ((GroupWaiter.All) result).holds();
            return new LeaseGroup(IntStream.range(0, holds.size())
                    .mapToObj(i -> new Lease(holds.get(i), group.requests().get(i), this, askedAt))
                    .toList());
        });
    }

    private AcquireRequest withNewId(LockRequest request) {
        return request.toAcquireRequest(
                wiring.newRequestId(), protocol, wiring.settings().requestTimeout());
    }

    private RuntimeException failure(String name, Outcome outcome, long askedAt) {
        Duration waited = Duration.ofNanos(System.nanoTime() - askedAt);
        if (outcome instanceof Outcome.Cancelled) {
            return new CancellationException(
                    "The wait for lock " + Text.quote(name) + " was cancelled, because its client is closed");
        }
        if (outcome instanceof Outcome.Busy busy) {
            events.busy(name, waited);
            return new LockTimeoutException("Lock " + Text.quote(name) + " is busy after " + Text.of(waited) + ": "
                    + ClaimInfo.describe(busy.ahead()) + ". Raise the timeout to wait longer");
        }
        events.failed(name, waited);
        return outcome instanceof Outcome.Refused refused
                ? new IllegalArgumentException(refused.reason())
                : new LockStoreException(((Outcome.Failed) outcome).cause());
    }

    /**
     * Releases a hold by its {@link Lease#id}. Any client may do so if it was taken {@link
     * LockRequest#withReleaseOnClose to be released this way}; otherwise only its own may, and the open lease is lost.
     *
     * @throws LockLostException if that hold is no longer live
     */
    public void release(String name, String id) {
        if (!wiring.answers().answer(engine.release(Limits.name(name), id))) {
            throw new LockLostException(name, NO_SUCH_HOLD);
        }
    }

    /**
     * Extends a hold by its own lease. It reaches the same holds as {@link #release}.
     *
     * @throws LockLostException if that hold is no longer live
     */
    public void renew(String name, String id) {
        if (!wiring.answers().answer(engine.renew(Limits.name(name), id))) {
            throw new LockLostException(name, NO_SUCH_HOLD);
        }
    }

    /** Who holds and who waits for the lock with this full name. */
    public LockStatus status(String name) {
        Limits.name(name);
        Map<Boolean, List<LockInfo>> byWaiting = LockInfo.of(wiring.answers().ask(store -> store.status(name))).stream()
                .filter(info -> info.state() != LockInfo.State.STALE)
                .collect(Collectors.partitioningBy(info -> info.state() == LockInfo.State.WAITING));
        return new LockStatus(name, byWaiting.getOrDefault(false, List.of()), byWaiting.getOrDefault(true, List.of()));
    }

    /** The claims on {@code name} and {@code name:…}, or on every lock for {@code *}. */
    public List<LockInfo> list(String name) {
        Scope scope = new Scope(Limits.name(name));
        return LockInfo.of(wiring.answers().ask(store -> store.list(scope)));
    }

    /**
     * The holds and failed waits that have ended since a time, on the locks that {@link #list} covers: the newest
     * 10,000, oldest first. Only clients that keep {@link LockClientBuilder#history history} leave any.
     */
    public List<LockHistoryEntry> history(String name, Instant since) {
        return wiring.answers().answer(wiring.history().read(new Scope(Limits.name(name)), since)).stream()
                .map(LockHistoryEntry::of)
                .sorted(Comparator.comparing(LockHistoryEntry::endedAt))
                .toList();
    }

    /**
     * The finished keys of the idempotent repository with this name: {@code inbox} for {@code clickhouse-lock:inbox}.
     *
     * @throws UnsupportedOperationException under {@code classic}
     */
    public FinishedKeys finishedKeys(String name) {
        return new FinishedKeys(wiring.keys(), Limits.name(name));
    }

    /** Breaks the lock with this full name, and returns its holders. They run on until their next renewal. */
    public List<LockInfo> forceRelease(String name) {
        List<ClaimInfo> holders = wiring.answers().answer(engine.forceRelease(Limits.name(name)));
        holders.forEach(events::forced);
        return LockInfo.of(holders);
    }

    /** Returns the stale claims among those that {@link #list} covers, and marks them so as not to return them again. */
    public List<LockInfo> cleanup(String name) {
        Scope scope = new Scope(Limits.name(name));
        List<ClaimInfo> stale = wiring.answers().ask(store -> store.reap(scope));
        stale.forEach(events::reaped);
        return LockInfo.of(stale);
    }

    /**
     * Returns normally if ClickHouse answers, the table is right and writable, and every renewal is on time. Creates
     * the table if it is missing and that is allowed.
     */
    public void check() {
        wiring.answers().ask(LockStore::check);
        List<String> late = wiring.answers().answer(engine.lateRenewals());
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
        wiring.close();
    }

    /**
     * Not API: the door through which this project's own adapters reach past the public methods.
     *
     * @hidden
     */
    public Internals internals() {
        return new Internals();
    }

    /**
     * Not API, and may change in any release.
     *
     * @hidden
     */
    public final class Internals {
        private Internals() {}

        public PendingLock<Lease> acquire(LockRequest request) {
            return waitFor(request).on(wiring.callbacks());
        }

        public PendingLock<LeaseGroup> acquireAll(Collection<LockRequest> requests) {
            return waitFor(requests).on(wiring.callbacks());
        }

        /** Throws {@link IllegalArgumentException} with the reason if the protocol has nothing but plain locks. */
        public void requireTokens(String feature) {
            protocol.capabilities().require(feature);
        }

        /** Renews a lease, and replaces its stored lease with one that just outlasts {@code time}. */
        public void renewFor(Lease lease, Duration time) {
            lease.renewFor(time);
        }

        /** Waits as closing this lease would, and keeps it open. It is lost if its guarded mutations do not finish. */
        public void awaitMutations(Lease lease) {
            lease.awaitMutations();
        }

        /** The protocol's name in lower case. Empty until a protocol that was not set has been detected. */
        public Optional<String> protocolInUse() {
            return wiring.protocolInUse().map(known -> known.capabilities().protocol());
        }

        /** Creates the table of stored state if it is missing, and proves that it can be used. */
        public void checkStateTable() {
            wiring.answers().ask(locks -> wiring.states().read("", 0));
        }

        /** The guard, without the release's fence. Call {@link #statementGuard} unless every statement with it was answered. */
        public String unannouncedGuard(Lease lease) {
            return lease.unannouncedGuard();
        }

        /**
         * {@link Lease#guard} without its check of the grants and its wait for mutations, for a caller who sends no mutation with it and has made
         * sure of {@code SELECT ON system.processes}.
         */
        public static String statementGuard(Lease lease) {
            return lease.statementGuard();
        }

        public boolean isOwnExclusive(Lease lease) {
            return lease.isExclusiveOf(wiring);
        }

        public boolean hasTokens() {
            return protocol.capabilities().limitation() == null;
        }

        public boolean isInMemory() {
            return wiring.settings().isInMemory();
        }

        /** For a load or a migration, which closes them. */
        public OwnServers ownServers(String job) {
            return new OwnServers(wiring, job);
        }

        public Events events() {
            return events;
        }

        public LockTimeoutException busy(String message) {
            return new LockTimeoutException(message);
        }

        public StoredStates storedStates() {
            return new StoredStates(wiring.answers(), wiring.states());
        }

        public StoredKeys storedKeys() {
            return wiring.keys();
        }
    }
}
