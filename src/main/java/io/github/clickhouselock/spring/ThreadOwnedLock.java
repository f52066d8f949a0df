package io.github.clickhouselock.spring;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.Lock;

/** A view of one name in a registry. What threads hold is kept by the registry, so an unused name costs nothing. */
final class ThreadOwnedLock implements Lock {
    private static final Duration FOR_EVER = Duration.ofDays(3650);

    record Holder(String name, Thread thread) {}

    /** Only its own thread touches it. */
    static final class Held {
        private final Lease lease;
        private int count = 1;

        private Held(Lease lease) {
            this.lease = lease;
        }
    }

    private final LockClient client;
    private final LockRequest request;
    private final Map<Holder, Held> held;

    ThreadOwnedLock(LockClient client, LockRequest request, Map<Holder, Held> held) {
        this.client = client;
        this.request = request;
        this.held = held;
    }

    @Override
    public void lock() {
        if (!reenter()) {
            acquireUninterruptibly(FOR_EVER);
        }
    }

    @Override
    public void lockInterruptibly() throws InterruptedException {
        requireUninterrupted();
        if (!reenter()) {
            enter(client.acquire(request.withTimeout(FOR_EVER)));
        }
    }

    @Override
    public boolean tryLock() {
        try {
            if (!reenter()) {
                acquireUninterruptibly(Duration.ZERO);
            }
            return true;
        } catch (LockTimeoutException | LockLostException notHeld) {
            return false;
        }
    }

    @Override
    public boolean tryLock(long time, TimeUnit unit) throws InterruptedException {
        requireUninterrupted();
        Duration timeout = Duration.ofNanos(Math.max(0, Math.min(unit.toNanos(time), FOR_EVER.toNanos())));
        try {
            if (!reenter()) {
                enter(client.acquire(request.withTimeout(timeout)));
            }
            return true;
        } catch (LockTimeoutException | LockLostException notHeld) {
            return false;
        }
    }

    @Override
    public void unlock() {
        Held mine = held.get(holder());
        if (mine == null) {
            throw new IllegalMonitorStateException("This thread does not hold lock " + Text.quote(request.name())
                    + ": it never took it, or has lost it");
        }
        if (--mine.count == 0) {
            leave(mine);
        } else if (!mine.lease.isValid()) {
            mine.lease.close();
        }
    }

    @Override
    public Condition newCondition() {
        throw new UnsupportedOperationException("A lock in ClickHouse has no conditions");
    }

    /** False if this thread does not hold it. After a loss it drops the count, or a leader could never lead again. */
    private boolean reenter() {
        Held mine = held.get(holder());
        if (mine == null) {
            return false;
        }
        if (!mine.lease.isValid()) {
            leave(mine);
            return false;
        }
        mine.count++;
        return true;
    }

    private void acquireUninterruptibly(Duration timeout) {
        try {
            enter(client.acquireAsync(request.withTimeout(timeout)).join());
        } catch (CompletionException e) {
            throw e.getCause() instanceof RuntimeException cause ? cause : e;
        }
    }

    private void enter(Lease lease) {
        held.put(holder(), new Held(lease));
    }

    /** Throws if the lease was lost. */
    private void leave(Held mine) {
        held.remove(holder());
        mine.lease.close();
    }

    private Holder holder() {
        return new Holder(request.name(), Thread.currentThread());
    }

    private static void requireUninterrupted() throws InterruptedException {
        if (Thread.interrupted()) {
            throw new InterruptedException();
        }
    }
}
