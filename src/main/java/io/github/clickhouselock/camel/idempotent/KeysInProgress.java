package io.github.clickhouselock.camel.idempotent;

import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.internal.HoldIds;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.keys.StoredKeys;
import io.github.clickhouselock.keys.StoredKeys.Standing;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.camel.RuntimeCamelException;
import org.apache.camel.support.LRUCacheFactory;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A key in progress is a lease. A finished key is a mark, written before that lease is released. */
final class KeysInProgress {
    private static final Logger LOG = LoggerFactory.getLogger(KeysInProgress.class);
    private static final long RETRY_MILLIS = 200;
    private static final int RECENT_KEYS = 1000;

    private final Supplier<LockClient> client;
    private final KeyTerms terms;
    private final Map<String, StartedKey> started = new ConcurrentHashMap<>();
    /** The claim under which each key was last finished. A handoff keeps the claim, and proves no server up to date. */
    private final Map<String, String> finishedUnder = LRUCacheFactory.newLRUCache(16, RECENT_KEYS, false);

    private final Map<String, CompletableFuture<?>> releasing = new ConcurrentHashMap<>();

    KeysInProgress(Supplier<LockClient> client, KeyTerms terms) {
        this.client = client;
        this.terms = terms;
    }

    @Nullable
    StartedKey started(String key) {
        return started.get(key);
    }

    Standing look(String key) {
        return started.containsKey(key) ? Standing.IN_PROGRESS : marks().look(terms.nameOf(key));
    }

    /** For a poll, which asks again: a key that another node has forgotten may pass for finished for some seconds. */
    Standing lookInPoll(String key) {
        return lookInPoll(key, null);
    }

    /** Also keeps a finished key from expiring, for something that is offered again and again. */
    Standing lookAndKeep(String key) {
        return lookInPoll(key, terms.retention());
    }

    private Standing lookInPoll(String key, @Nullable Duration keepFor) {
        return started.containsKey(key)
                ? Standing.IN_PROGRESS
                : marks().lookInPoll(terms.prefix(), terms.nameOf(key), keepFor);
    }

    boolean isFinished(String key) {
        return marks().isFinished(terms.nameOf(key), 0);
    }

    /** Null if the key is finished or in progress. */
    @Nullable
    StartedKey tryStart(String key, StartedKey.Work work) {
        Lease lease = tryLock(key).join().orElse(null);
        return lease == null ? null : startUnder(lease, key, work);
    }

    /** Tries once for the lock of a key. */
    PendingKey tryLock(String key) {
        return new PendingKey(client.get().acquireAsync(terms.lockOf(key).withTimeout(Duration.ZERO)));
    }

    /** Waits while the key is in progress, and throws if that lasts. Null only if it is finished. */
    @Nullable
    StartedKey startOnceFree(String key, StartedKey.Work work) {
        while (true) {
            Lease lease = awaitLock(key);
            StartedKey entry = startUnder(lease, key, work);
            if (entry != null || wasFinishedUnder(lease, key) || isFinished(key)) {
                return entry;
            }
            // Work on this node has lost its lease on the key and runs on. Renewing that lease throws the loss.
            StartedKey earlier = started.get(key);
            if (earlier != null) {
                earlier.lease().renew();
            }
        }
    }

    private Lease awaitLock(String key) {
        try {
            return client.get().acquire(terms.lockOf(key).withTimeout(terms.timeout()));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new RuntimeCamelException("Interrupted while starting key " + Text.quote(key), e);
        }
    }

    /** Releases the lease, unless the key is started. */
    @Nullable
    StartedKey startUnder(Lease lease, String key, StartedKey.Work work) {
        return startUnder(lease, key, work, () -> {
            marks().reclaimIfDue(terms.retention());
            return marks().isFinished(lease.name(), lease.token().orElseThrow());
        });
    }

    /** The same, for a key of which {@link #areFinished} has said no under this lease. */
    @Nullable
    StartedKey startUnfinished(Lease lease, String key, StartedKey.Work work) {
        return startUnder(lease, key, work, () -> false);
    }

    List<Standing> look(List<String> keys) {
        return marks().look(keys.stream().map(terms::nameOf).toList());
    }

    List<Boolean> areFinished(List<Lease> leases) {
        return marks().areFinished(leases.stream()
                .map(lease -> Map.entry(lease.name(), lease.token().orElseThrow()))
                .toList());
    }

    private @Nullable StartedKey startUnder(Lease lease, String key, StartedKey.Work work, BooleanSupplier isFinished) {
        StartedKey entry = new StartedKey(key, lease, work);
        boolean isNew = false;
        try {
            // Only now is the answer exact: whoever finished the key has marked it before releasing it.
            isNew = !wasFinishedUnder(lease, key)
                    && !isFinished.getAsBoolean()
                    && started.putIfAbsent(key, entry) == null;
            return isNew ? entry : null;
        } finally {
            if (!isNew) {
                release(entry).join();
            }
        }
    }

    private boolean wasFinishedUnder(Lease lease, String key) {
        return HoldIds.claimOf(lease.id()).equals(finishedUnder.get(key));
    }

    /** Marks the key and releases it. False if it had been ended already. */
    boolean finish(StartedKey entry) {
        if (!started.remove(entry.key(), entry)) {
            return false;
        }
        try {
            mark(entry.lease().name(), entry.lease());
            finishedUnder.put(entry.key(), HoldIds.claimOf(entry.lease().id()));
            return true;
        } catch (LockLostException e) {
            LOG.warn(
                    "Key {} was finished after its lease was lost, so another node may do it too",
                    Text.quote(entry.key()));
            throw e;
        } finally {
            release(entry);
        }
    }

    /** Marks a key on which the caller has no lease. */
    void mark(String key) {
        mark(terms.nameOf(key), null);
    }

    private void mark(String name, @Nullable Lease lease) {
        long giveUpAt = System.nanoTime() + terms.timeout().toNanos();
        while (true) {
            requireNotLost(lease);
            try {
                if (!marks().finish(name, terms.retention(), lease == null ? "" : lease.id()) && lease != null) {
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

    /** Lets anyone start the key again, whose work has not been done. False if it had been ended already. */
    boolean giveBack(StartedKey entry) {
        return giveBackSoon(entry).join();
    }

    CompletableFuture<Boolean> giveBackSoon(StartedKey entry) {
        if (!started.remove(entry.key(), entry)) {
            return completedFuture(false);
        }
        entry.lease().markFailed();
        return release(entry).thenApply(released -> true);
    }

    /** False if it was not finished. */
    boolean forget(String key) {
        releasing.getOrDefault(key, completedFuture(null)).join();
        finishedUnder.remove(key);
        return marks().forget(terms.nameOf(key));
    }

    void forgetAll() {
        List.copyOf(started.values()).forEach(this::giveBack);
        releasing.values().forEach(CompletableFuture::join);
        finishedUnder.clear();
        marks().forgetAll(terms.prefix());
    }

    private CompletableFuture<?> release(StartedKey entry) {
        CompletableFuture<?> released = PendingKey.release(entry.lease());
        releasing.put(entry.key(), released);
        released.thenRun(() -> releasing.remove(entry.key(), released));
        return released;
    }

    private StoredKeys marks() {
        return client.get().internals().storedKeys();
    }
}
