package io.github.clickhouselock.engine;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.internal.HoldIds;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Claim;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.Entry;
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

    private final Map<String, Line> lines = new HashMap<>();
    private final Set<Farewell> farewells = new HashSet<>();
    private final CompletableFuture<Void> closed = new CompletableFuture<>();
    private Loop.Alarm closeAlarm = Loop.Alarm.NONE;
    private boolean closing;

    public LockEngine(Loop loop, LockStore store) {
        this.loop = loop;
        this.store = store;
    }

    public Waiter acquire(Demand demand) {
        Waiter waiter = new Waiter(this, demand);
        loop.execute(() -> {
            if (closing) {
                waiter.finish(new Outcome.Cancelled());
            } else {
                lines.computeIfAbsent(demand.spec().name(), name -> new Line(this, name))
                        .add(waiter);
            }
        });
        return waiter;
    }

    void cancel(Waiter waiter) {
        loop.execute(() ->
                line(waiter.demand.spec().name()).ifPresent(line -> line.dismiss(waiter, new Outcome.Cancelled())));
    }

    void giveWay(Waiter waiter) {
        loop.execute(() -> {
            waiter.givesWay = true;
            line(waiter.demand.spec().name()).ifPresent(line -> line.dismissIfObstructed(List.of(waiter)));
        });
    }

    /** Runs a store operation that involves no local hold. */
    public <T> CompletableFuture<T> ask(Function<LockStore, CompletableFuture<T>> operation) {
        return CompletableFuture.supplyAsync(() -> operation.apply(store), loop).thenCompose(Function.identity());
    }

    public CompletableFuture<List<Entry>> forceRelease(String name) {
        return ask(ignored -> store.forceRelease(name).thenApply(released -> {
            // A renewal makes a holder in this client notice at once.
            line(name).ifPresent(line -> line.tenures().forEach(Tenure::renewNow));
            return released;
        }));
    }

    /** Releases a hold by its id. False if there is no such live hold. */
    public CompletableFuture<Boolean> release(String name, String id) {
        return ask(ignored -> localTenure(name, id)
                .map(Tenure::releaseById)
                .orElseGet(() -> adopt(name, id)
                        .thenCompose(found -> found.map(adopted -> adopted.claim()
                                        .end(new Ending.Released(0))
                                        .thenApply(ended -> true))
                                .orElseGet(() -> completedFuture(false)))));
    }

    /** Renews a hold by its id. False if there is no such live hold, or the renewal came too late. */
    public CompletableFuture<Boolean> renew(String name, String id) {
        return ask(ignored -> localTenure(name, id)
                .map(Tenure::renewNow)
                .orElseGet(() -> adopt(name, id)
                        .thenCompose(found -> found.map(this::renewInTime).orElseGet(() -> completedFuture(false)))));
    }

    private CompletableFuture<Optional<LockStore.Adopted>> adopt(String name, String id) {
        return HoldIds.isDetachable(id) ? store.adopt(name, id) : completedFuture(Optional.empty());
    }

    private CompletableFuture<Boolean> renewInTime(LockStore.Adopted adopted) {
        long deadline = adopted.liveUntil() - Tenure.margin(adopted.leaseNanos());
        return loop.nanoTime() - deadline >= 0
                ? completedFuture(false)
                : adopted.claim().renew().thenApply(renewed -> renewed && loop.nanoTime() - deadline < 0);
    }

    private Optional<Tenure> localTenure(String name, String id) {
        return line(name)
                .flatMap(line -> line.tenures().stream()
                        .filter(tenure -> tenure.isHeldAs(id))
                        .findFirst());
    }

    /** The names of held locks whose renewal is overdue. */
    public CompletableFuture<List<String>> lateRenewals() {
        return CompletableFuture.supplyAsync(
                () -> lines.values().stream()
                        .filter(line -> line.tenures().stream().anyMatch(Tenure::isRenewalLate))
                        .map(line -> line.name)
                        .toList(),
                loop);
    }

    private Optional<Line> line(String name) {
        return Optional.ofNullable(lines.get(name));
    }

    /** Ends a claim in the background. The future completes after the first try, or when that takes too long. */
    CompletableFuture<Void> end(Claim claim, ClaimSpec spec, Supplier<Ending> ending) {
        Farewell farewell = new Farewell(loop, claim, spec, ending);
        farewells.add(farewell);
        farewell.over.thenRun(() -> {
            farewells.remove(farewell);
            closeIfIdle();
        });
        return farewell.start();
    }

    void vacate(Line line) {
        lines.remove(line.name, line);
        closeIfIdle();
    }

    /** Cancels the waiters, gives holders and releases a moment to finish, then closes the store. */
    public CompletableFuture<Void> close() {
        loop.execute(() -> {
            if (!closing) {
                closing = true;
                closeAlarm = loop.schedule(CLOSE_PATIENCE, this::closeNow);
                List.copyOf(lines.values()).forEach(Line::cancelWaiters);
                closeIfIdle();
            }
        });
        return closed;
    }

    private void closeIfIdle() {
        if (closing && lines.isEmpty() && farewells.isEmpty()) {
            closeAlarm.cancel();
            closeAlarm = loop.schedule(0, this::closeNow);
        }
    }

    private void closeNow() {
        if (closed.isDone()) {
            return;
        }
        for (Line line : List.copyOf(lines.values())) {
            for (Tenure tenure : line.tenures()) {
                LOG.warn("Lock {} is still in use at shutdown, and is left to expire", Text.quote(line.name));
                tenure.leaveToExpire();
            }
        }
        List.copyOf(farewells).forEach(Farewell::giveUp);
        store.close();
        closed.complete(null);
    }
}
