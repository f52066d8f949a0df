package io.github.clickhouselock.state;

import io.github.clickhouselock.engine.Answers;
import io.github.clickhouselock.engine.ClaimState;
import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.StateStore.Version;
import io.github.clickhouselock.store.StoreException;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One hold's view of the text stored with its lock. It reads the store once, and stores what it hands out again under
 * its own token, so that an earlier holder's late write changes it neither for this holder nor for any later one.
 */
public final class LeaseState {
    /** The lease whose state this is. Both methods throw its loss. */
    public interface Holder {
        void requireOpen(boolean valid);

        void renewNow();
    }

    private static final int MOST_BYTES = 64 * 1024;
    private static final int TRIES = 3;

    private final Holder lease;
    private final Hold hold;
    private final Answers answers;
    private final StateStore store;
    private final boolean exclusive;
    private @Nullable Version found;
    private @Nullable String text;
    private long token;
    private long writes;
    /** Whether the store has {@link #text} in a version that no earlier holder can replace. */
    private boolean pinned;

    public LeaseState(Holder lease, Hold hold, Answers answers, StateStore store, boolean exclusive) {
        this.exclusive = exclusive;
        this.lease = lease;
        this.hold = hold;
        this.answers = answers;
        this.store = store;
        token = hold.info().token();
    }

    public synchronized @Nullable String read() {
        load();
        if (!pinned) {
            text = store(text).text();
            pinned = true;
        }
        return text;
    }

    public synchronized void write(@Nullable String next) {
        if (next != null && !next.isEmpty()) {
            Limits.text("The state", next, MOST_BYTES);
        }
        store(next);
        // Only a holder that is still the holder now knows that its successor will read this write.
        lease.renewNow();
        text = next;
        pinned = true;
    }

    /** Returns what was read back. */
    private Version store(@Nullable String next) {
        Version before = load();
        Version version = new Version(token, ++writes, next);
        lease.requireOpen(hold.claimState().announce(hold, version));
        Version stored = retrying(() -> store.write(hold.info().name(), version, before)
                .thenCompose(acknowledged -> store.read(hold.info().name(), token))
                .thenApply(readBack -> {
                    // Holders that are inside together each store what they read, and the highest token wins.
                    if (exclusive ? !readBack.isSameWriteAs(version) : readBack.token() < version.token()) {
                        throw StoreException.unavailable("The state written for lock "
                                + Text.quote(hold.info().name()) + " is not the one that the next read returned");
                    }
                    return readBack;
                }));
        hold.claimState().confirm(version);
        return stored;
    }

    private Version load() {
        lease.requireOpen(hold.isValid());
        if (found != null) {
            return found;
        }
        Version stored = retrying(() -> store.read(hold.info().name(), token));
        if (stored.token() >= token && exclusive) {
            raiseTokenAbove(stored);
        } else if (stored.token() >= token) {
            // It is a fellow holder's, unless this one has been succeeded.
            lease.renewNow();
            pinned = true;
        }
        Optional<ClaimState.Known> handedOn = hold.claimState().known();
        if (handedOn.isPresent()) {
            stored = handedOn.get().version();
            pinned = handedOn.get().isFinal();
        }
        lease.requireOpen(hold.isValid());
        found = stored;
        text = stored.text();
        return stored;
    }

    // Either this holder has been succeeded, or tokens fell, as when the lock table is made anew.
    private void raiseTokenAbove(Version stored) {
        OptionalLong raised = answers.answer(hold.raiseTokenAbove(stored.token()));
        if (raised.isEmpty()) {
            lease.renewNow();
        }
        // A successor that misses this rise makes the same one. Its count then starts higher, as its token did.
        writes = hold.info().token();
        token = raised.orElseThrow();
    }

    // Sending a version again does no harm.
    private Version retrying(Supplier<CompletableFuture<Version>> operation) {
        for (int tries = 1; ; tries++) {
            try {
                return answers.engine().ask(locks -> operation.get()).join();
            } catch (CompletionException failure) {
                StoreException e = StoreException.of(failure);
                lease.requireOpen(hold.isValid());
                if (!e.retryable()) {
                    throw answers.failure(e);
                }
                if (tries == TRIES) {
                    // The likeliest reason for a write that does not show is a force release.
                    lease.renewNow();
                    throw answers.failure(e);
                }
            }
        }
    }
}
