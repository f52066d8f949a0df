package io.github.clickhouselock.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.HoldIds;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Claim;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The thread-safe door to the loop. Its futures complete on the loop, so callers must not block in them. */
public final class LockEngine {
    private static final Logger LOG = LoggerFactory.getLogger(LockEngine.class);
    private static final long CLOSE_PATIENCE = TimeUnit.SECONDS.toNanos(2);

    final Loop loop;
    final LockStore store;

    private final Map<String, LocalWaitQueue> queues = new HashMap<>();
    private final Set<ReleaseRetry> releases = new HashSet<>();
    private final Map<String, CompletableFuture<Void>> detaching = new HashMap<>();
    private final CompletableFuture<Void> closed = new CompletableFuture<>();
    private Loop.Alarm closeAlarm = Loop.Alarm.NONE;
    private boolean closing;

    public LockEngine(Loop loop, LockStore store) {
        this.loop = loop;
        this.store = store;
    }

    public Waiter acquire(AcquireRequest request) {
        return acquire(request, loop.nanoTime());
    }

    /** For a part of a request that arrived earlier. */
    Waiter acquire(AcquireRequest request, long arrivedAt) {
        Waiter waiter = new Waiter(this, request, arrivedAt);
        loop.execute(() -> {
            if (closing) {
                waiter.finish(new Outcome.Cancelled());
            } else {
                queues.computeIfAbsent(request.spec().name(), name -> new LocalWaitQueue(this, name))
                        .add(waiter);
            }
        });
        return waiter;
    }

    void cancel(Waiter waiter) {
        loop.execute(() ->
                queue(waiter.request.spec().name()).ifPresent(queue -> queue.dismiss(waiter, new Outcome.Cancelled())));
    }

    void giveWay(Waiter waiter) {
        loop.execute(() -> {
            waiter.givesWay = true;
            queue(waiter.request.spec().name()).ifPresent(queue -> queue.dismissIfObstructed(List.of(waiter)));
        });
    }

    /** Runs a store operation that involves no local hold. */
    public <T> CompletableFuture<T> ask(Function<LockStore, CompletableFuture<T>> operation) {
        return CompletableFuture.supplyAsync(() -> operation.apply(store), loop).thenCompose(Function.identity());
    }

    public CompletableFuture<List<ClaimInfo>> forceRelease(String name) {
        return ask(ignored -> store.forceRelease(name).thenApply(released -> {
            // A renewal makes a holder in this client notice at once.
            queue(name).ifPresent(queue -> queue.claims().forEach(ActiveClaim::renewNow));
            queue(name).ifPresent(LocalWaitQueue::stopLingering);
            return released;
        }));
    }

    /** Releases a hold by its id. False if there is no such live hold. */
    public CompletableFuture<Boolean> release(String name, String id) {
        return ask(ignored -> localClaim(name, id)
                .map(ActiveClaim::releaseById)
                .orElseGet(() -> adopt(name, id)
                        .thenCompose(found -> found.map(
                                        adopted -> new AdoptedRelease(loop, adopted, name, () -> renew(name, id))
                                                .start()
                                                .thenApply(ended -> true))
                                .orElseGet(() -> completedFuture(false)))));
    }

    /** Renews a hold by its id. False if there is no such live hold, or the renewal came too late. */
    public CompletableFuture<Boolean> renew(String name, String id) {
        return ask(ignored -> localClaim(name, id)
                .map(ActiveClaim::renewNow)
                .orElseGet(() -> adopt(name, id)
                        .thenCompose(found -> found.map(this::renewInTime).orElseGet(() -> completedFuture(false)))));
    }

    private CompletableFuture<Optional<LockStore.Adopted>> adopt(String name, String id) {
        return HoldIds.isDetachable(id)
                ? detaching.getOrDefault(id, completedFuture(null)).thenCompose(detached -> store.adopt(name, id))
                : completedFuture(Optional.empty());
    }

    /** A release by id waits for this, or the holder's last renewal would take it for a loss. */
    void whileDetaching(String id, CompletableFuture<Void> done) {
        detaching.put(id, done);
        done.thenRun(() -> detaching.remove(id));
    }

    private CompletableFuture<Boolean> renewInTime(LockStore.Adopted adopted) {
        long deadline = adopted.liveUntil() - LeaseRenewer.margin(adopted.leaseNanos());
        return loop.nanoTime() - deadline >= 0
                ? completedFuture(false)
                : adopted.claim().renew().thenApply(renewed -> renewed && loop.nanoTime() - deadline < 0);
    }

    private Optional<ActiveClaim> localClaim(String name, String id) {
        return queue(name)
                .flatMap(queue -> queue.claims().stream()
                        .filter(active -> active.isHeldAs(id))
                        .findFirst());
    }

    /** The names of held locks whose renewal is overdue. */
    public CompletableFuture<List<String>> lateRenewals() {
        return CompletableFuture.supplyAsync(
                () -> queues.values().stream()
                        .filter(queue -> queue.claims().stream().anyMatch(ActiveClaim::isRenewalLate))
                        .map(queue -> queue.name)
                        .toList(),
                loop);
    }

    private Optional<LocalWaitQueue> queue(String name) {
        return Optional.ofNullable(queues.get(name));
    }

    /** Ends a claim in the background. The future completes after the first try, or when that takes too long. */
    CompletableFuture<Void> end(Claim claim, ClaimSpec spec, Supplier<Ending> ending) {
        ReleaseRetry release = new ReleaseRetry(loop, claim, spec, ending);
        releases.add(release);
        release.over.thenRun(() -> {
            releases.remove(release);
            closeIfIdle();
        });
        return release.start();
    }

    void vacate(LocalWaitQueue queue) {
        queues.remove(queue.name, queue);
        closeIfIdle();
    }

    /** Cancels the waiters, gives holders and releases a moment to finish, then closes the store. */
    public CompletableFuture<Void> close() {
        loop.execute(() -> {
            if (!closing) {
                closing = true;
                closeAlarm = loop.schedule(CLOSE_PATIENCE, this::closeNow);
                List.copyOf(queues.values()).forEach(LocalWaitQueue::cancelWaiters);
                closeIfIdle();
            }
        });
        return closed;
    }

    boolean isClosing() {
        return closing;
    }

    private void closeIfIdle() {
        if (closing && queues.isEmpty() && releases.isEmpty()) {
            closeAlarm.cancel();
            closeAlarm = loop.schedule(0, this::closeNow);
        }
    }

    private void closeNow() {
        if (closed.isDone()) {
            return;
        }
        for (LocalWaitQueue queue : List.copyOf(queues.values())) {
            for (ActiveClaim active : queue.claims()) {
                LOG.warn("Lock {} is still in use at shutdown, and is left to expire", Text.quote(queue.name));
                active.leaveToExpire();
            }
        }
        List.copyOf(releases).forEach(ReleaseRetry::giveUp);
        store.close();
        closed.complete(null);
    }
}
