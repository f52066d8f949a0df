package io.github.clickhouselock.load;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.sql.Server;
import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** A hold on a target's lock, which is the loader's own or that of the caller. */
final class TableLock implements AutoCloseable {
    /** Loads that run side by side under one caller's lease must still publish in turn. */
    private static final Map<Lease, ReentrantLock> TURNS = Collections.synchronizedMap(new WeakHashMap<>());

    private final Lease lease;
    private final String guard;
    private final @Nullable ReentrantLock turn;

    private TableLock(Lease lease, String guard, @Nullable ReentrantLock turn) {
        this.lease = lease;
        this.guard = guard;
        this.turn = turn;
    }

    // While every statement has been answered there is nothing to fence, which spares the release most of its work.
    static TableLock own(LockClient client, Lease lease) {
        return new TableLock(lease, client.internals().unannouncedGuard(lease), null);
    }

    static TableLock callers(LockClient client, Lease lease, Duration timeout) throws InterruptedException {
        ReentrantLock turn = TURNS.computeIfAbsent(lease, held -> new ReentrantLock(true));
        String guard = LockClient.Internals.statementGuard(lease);
        if (!turn.tryLock(TimeUnit.NANOSECONDS.convert(timeout), TimeUnit.NANOSECONDS)) {
            throw client.internals()
                    .busy(
                            "Lock " + Text.quote(lease.name()) + " is busy after " + Text.of(timeout)
                                    + ": another load under the same hold is being published. Raise the timeout to wait longer");
        }
        return new TableLock(lease, guard, turn);
    }

    long token() {
        return lease.token().orElseThrow();
    }

    void requireValid() {
        if (!lease.isValid()) {
            throw StoreException.unavailable(
                    lease.loss().map(Throwable::getMessage).orElse("Lock " + Text.quote(lease.name()) + " was released")
                            + ". Try the load again");
        }
    }

    /** Runs the statement that is made from the guard. */
    void execute(Server server, UnaryOperator<String> statement, Map<String, String> settings) {
        requireValid();
        try {
            server.execute(statement.apply("(SELECT " + guard + ")"), settings);
        } catch (RuntimeException e) {
            // It may still be on its way, or running, so the release must end it.
            LockClient.Internals.statementGuard(lease);
            throw e;
        }
    }

    @Override
    public void close() {
        if (turn != null) {
            turn.unlock();
        } else {
            closeQuietly(lease);
        }
    }

    static void closeQuietly(Lease lease) {
        try {
            lease.close();
        } catch (LockLostException e) {
            // The client has logged it, and the ledger says what became of the load.
        }
    }
}
