package io.github.clickhouselock.camel.idempotent;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.internal.ClientInternals;
import io.github.clickhouselock.internal.FinishedKeys;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.apache.camel.RuntimeCamelException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A key in progress is a lease. A finished key is a mark, written before that lease is released. */
public final class KeysInProgress {
    private static final Logger LOG = LoggerFactory.getLogger(KeysInProgress.class);
    private static final long RETRY_MILLIS = 200;
    private static final int NAME_BYTES = 1024;
    private static final int KEPT_OF_LONG_KEY = 100;

    private final Supplier<LockClient> client;
    private final LockRequest request;
    private final Duration retention;
    private final Duration patience;
    private final Map<String, Started> started = new ConcurrentHashMap<>();
    private final Map<String, CompletableFuture<?>> releasing = new ConcurrentHashMap<>();
    private final AtomicBoolean failing = new AtomicBoolean();

    /** {@code patience} is how long the mark of a finished key is retried. */
    public KeysInProgress(Supplier<LockClient> client, LockRequest request, Duration retention, Duration patience) {
        this.client = client;
        this.request = request.withTimeout(Duration.ZERO);
        this.retention = retention;
        this.patience = patience;
    }

    /** A key that this node has started, and by whom. */
    public record Started(Lease lease, @Nullable String exchangeId, Thread thread) {}

    /** Creates the table of marks if it is missing, and proves that it is the right one. */
    public void check() {
        marks().isFinished(request.name(), 0);
    }

    /** False if the key is finished or in progress. */
    public boolean start(String key, @Nullable String exchangeId) {
        try {
            boolean isNew = !isKnown(key) && take(key, exchangeId);
            failing.set(false);
            return isNew;
        } catch (LockStoreException e) {
            // A file consumer swallows this exception.
            if (!failing.getAndSet(true)) {
                LOG.warn(
                        "Cannot tell whether key {} is new, so it is not started: {}", Text.quote(key), e.getMessage());
            }
            throw e;
        }
    }

    private boolean take(String key, @Nullable String exchangeId) {
        FinishedKeys marks = marks();
        marks.reclaimIfDue(retention);
        Optional<Lease> taken;
        try {
            taken = client.get().tryAcquire(lockOf(key));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new RuntimeCamelException("Interrupted while starting key " + Text.quote(key), e);
        }
        if (taken.isEmpty()) {
            return false;
        }
        Lease lease = taken.get();
        boolean isNew = false;
        try {
            // Only now is the answer exact: whoever finished the key has marked it before releasing it.
            isNew = !marks.isFinished(lease.name(), lease.token().orElseThrow())
                    && started.putIfAbsent(key, new Started(lease, exchangeId, Thread.currentThread())) == null;
            return isNew;
        } finally {
            if (!isNew) {
                release(key, lease).join();
            }
        }
    }

    public boolean isKnown(String key) {
        return started.containsKey(key) || marks().isFinishedOrBusy(lockOf(key).name());
    }

    /** Marks the key, and ends this node's lease on it if {@code mine} accepts that. */
    public void finish(String key, Predicate<Started> mine) {
        Started entry = claim(key, mine);
        if (entry == null) {
            mark(lockOf(key).name(), null);
            return;
        }
        try {
            mark(entry.lease().name(), entry.lease());
        } catch (LockLostException e) {
            LOG.warn("Key {} was finished after its lease was lost, so another node may do it too", Text.quote(key));
            throw e;
        } finally {
            release(key, entry.lease());
        }
    }

    public void finishIfStarted(String key, Predicate<Started> mine) {
        Started entry = started.get(key);
        if (entry != null && mine.test(entry)) {
            finish(key, mine);
        }
    }

    private void mark(String name, @Nullable Lease lease) {
        long giveUpAt = System.nanoTime() + patience.toNanos();
        while (true) {
            requireNotLost(lease);
            try {
                if (!marks().finish(name, retention, lease == null ? "" : lease.id()) && lease != null) {
                    lease.renew();
                }
                requireNotLost(lease);
                return;
            } catch (LockStoreException e) {
                if (!e.isRetryable() || System.nanoTime() - giveUpAt > 0 || !pause()) {
                    throw e;
                }
            }
        }
    }

    private static void requireNotLost(@Nullable Lease lease) {
        if (lease != null && !lease.isValid()) {
            throw lease.loss().orElseThrow();
        }
    }

    private static boolean pause() {
        try {
            Thread.sleep(RETRY_MILLIS);
            return true;
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    /** Lets anyone start the key again, if this node has it in progress and {@code mine} accepts that. */
    public boolean giveBack(String key, Predicate<Started> mine) {
        Started entry = claim(key, mine);
        if (entry != null) {
            release(key, entry.lease()).join();
        }
        return entry != null;
    }

    /** False if it was not finished. */
    public boolean forget(String key) {
        releasing.getOrDefault(key, completedFuture(null)).join();
        String name = lockOf(key).name();
        boolean wasFinished = marks().isFinished(name, 0);
        marks().forget(name, retention);
        return wasFinished;
    }

    public void forgetAll() {
        List.copyOf(started.keySet()).forEach(key -> giveBack(key, entry -> true));
        releasing.values().forEach(CompletableFuture::join);
        marks().forgetAll(request.name() + ":", retention);
    }

    private @Nullable Started claim(String key, Predicate<Started> mine) {
        Started entry = started.get(key);
        return entry != null && mine.test(entry) && started.remove(key, entry) ? entry : null;
    }

    private CompletableFuture<?> release(String key, Lease lease) {
        // The client has logged any loss.
        CompletableFuture<?> released = lease.closeAsync().exceptionally(loss -> null);
        releasing.put(key, released);
        released.thenRun(() -> releasing.remove(key, released));
        return released;
    }

    private LockRequest lockOf(String key) {
        byte[] name = (request.name() + ":" + key).getBytes(UTF_8);
        if (name.length <= NAME_BYTES) {
            return request.withKey(key);
        }
        // A path may be longer than a lock's name.
        int kept = key.offsetByCodePoints(0, Math.min(KEPT_OF_LONG_KEY, key.codePointCount(0, key.length())));
        return request.withKey(key.substring(0, kept) + "#" + Text.sha256(key));
    }

    private FinishedKeys marks() {
        return ClientInternals.of(client.get()).finishedKeys();
    }
}
