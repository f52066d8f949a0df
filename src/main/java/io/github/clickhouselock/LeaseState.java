package io.github.clickhouselock;

import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.StateStore.Version;
import io.github.clickhouselock.store.StoreException;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** One hold's view of the text stored with its lock. It reads the store once, so that a late write cannot change it. */
final class LeaseState {
    private static final int MOST_BYTES = 64 * 1024;
    private static final int TRIES = 3;

    private final Lease lease;
    private final Hold hold;
    private final LockEngine engine;
    private final StateStore store;
    private @Nullable Version found;
    private @Nullable String text;
    private long token;
    private long writes;

    LeaseState(Lease lease, Hold hold, LockEngine engine, StateStore store) {
        this.lease = lease;
        this.hold = hold;
        this.engine = engine;
        this.store = store;
        token = hold.info().token();
    }

    synchronized @Nullable String read() {
        load();
        return text;
    }

    synchronized void write(@Nullable String next) {
        if (next != null && !next.isEmpty()) {
            Limits.text("The state", next, MOST_BYTES);
        }
        Version before = load();
        Version version = new Version(token, ++writes, next);
        retrying(() -> store.write(lease.name(), version, before)
                .thenCompose(acknowledged -> store.read(lease.name(), token))
                .thenApply(stored -> {
                    if (!stored.isSameWriteAs(version)) {
                        throw StoreException.unavailable("The state written for lock " + Text.quote(lease.name())
                                + " is not the one that the next read returned");
                    }
                    return stored;
                }));
        // Only a holder that is still the holder now knows that its successor will read this write.
        lease.renewAfterOtherStatements();
        text = next;
    }

    private Version load() {
        lease.requireOpen(hold.isValid());
        if (found != null) {
            return found;
        }
        Version stored = retrying(() -> store.read(lease.name(), token));
        if (stored.token() >= token) {
            // Either this holder has been succeeded, or tokens fell, as when the lock table is made anew.
            OptionalLong raised = LockClient.answer(hold.outrank(stored.token()));
            if (raised.isEmpty()) {
                lease.renewAfterOtherStatements();
            }
            // A successor that misses this rise makes the same one. Its count then starts higher, as its token did.
            writes = hold.info().token();
            token = raised.orElseThrow();
        }
        lease.requireOpen(hold.isValid());
        found = stored;
        text = stored.text();
        return stored;
    }

    // Sending a version again does no harm.
    private Version retrying(Supplier<CompletableFuture<Version>> operation) {
        for (int tries = 1; ; tries++) {
            try {
                return LockClient.answer(engine.ask(locks -> operation.get()));
            } catch (LockStoreException e) {
                lease.requireOpen(hold.isValid());
                if (!e.isRetryable()) {
                    throw e;
                }
                if (tries == TRIES) {
                    // The likeliest reason for a write that does not show is a force release.
                    lease.renewAfterOtherStatements();
                    throw e;
                }
            }
        }
    }
}
