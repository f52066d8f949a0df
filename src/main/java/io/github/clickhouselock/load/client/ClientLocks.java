package io.github.clickhouselock.load.client;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.Workspace;
import io.github.clickhouselock.load.run.Locks;
import io.github.clickhouselock.load.run.TableLock;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.TableName;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.Optional;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A load's locks, from a lock client.
 *
 * @param database the lock table's
 * @param callers the table's lock, if the caller holds it already
 */
record ClientLocks(
        LockClient client,
        String database,
        Duration timeout,
        Duration lease,
        @Nullable Lease callers) implements Locks {
    /** Loads that run side by side under one caller's lease must still publish in turn. */
    private static final Map<Lease, ReentrantLock> TURNS = Collections.synchronizedMap(new WeakHashMap<>());

    @Override
    public TableLock lock(TableName target) throws InterruptedException {
        String name = TargetNames.lockName(target, database);
        return callers != null && callers.name().equals(name) ? inTurn(callers) : own(acquire(name));
    }

    /** Empty if it is busy. */
    Optional<TableLock> tryLock(TableName target) throws InterruptedException {
        return client.tryAcquire(
                        LockRequest.of(TargetNames.lockName(target, database)).withLease(lease))
                .map(this::own);
    }

    @Override
    public Runnable announce(Workspace workspace) throws InterruptedException {
        Lease alive = acquire(workspace.livenessLock());
        return () -> closeQuietly(alive);
    }

    @Override
    public boolean isAlive(Workspace workspace) {
        return client.status(workspace.livenessLock()).isLocked();
    }

    Lease acquire(String name) throws InterruptedException {
        return client.acquire(LockRequest.of(name).withTimeout(timeout).withLease(lease));
    }

    // While every statement has been answered there is nothing to fence, which spares the release most of its work.
    private TableLock own(Lease held) {
        return new Held(held, client.internals().unannouncedGuard(held), () -> closeQuietly(held));
    }

    private TableLock inTurn(Lease held) throws InterruptedException {
        ReentrantLock turn = TURNS.computeIfAbsent(held, first -> new ReentrantLock(true));
        String guard = LockClient.Internals.statementGuard(held);
        if (!turn.tryLock(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS)) {
            throw client.internals()
                    .busy(
                            "Lock " + Text.quote(held.name()) + " is busy after " + Text.of(timeout)
                                    + ": another load under the same hold is being published. Raise the timeout to wait longer");
        }
        return new Held(held, guard, turn::unlock);
    }

    static void closeQuietly(Lease held) {
        try {
            held.close();
        } catch (LockLostException e) {
            // The client has logged it, and the ledger says what became of the load.
        }
    }

    private record Held(Lease lease, String guard, Runnable release) implements TableLock {
        @Override
        public long token() {
            return lease.token().orElseThrow();
        }

        @Override
        public void requireValid() {
            if (!lease.isValid()) {
                throw StoreException.unavailable(lease.loss()
                                .map(Throwable::getMessage)
                                .orElse("Lock " + Text.quote(lease.name()) + " was released")
                        + ". Try the load again");
            }
        }

        @Override
        public void guarded(Consumer<String> statement) {
            requireValid();
            try {
                statement.accept("(SELECT " + guard + ")");
            } catch (RuntimeException e) {
                // It may still be on its way, or running, so the release must end it.
                LockClient.Internals.statementGuard(lease);
                throw e;
            }
        }

        @Override
        public void close() {
            release.run();
        }
    }
}
