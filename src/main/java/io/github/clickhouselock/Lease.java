package io.github.clickhouselock;

import io.github.clickhouselock.engine.Hold;
import io.github.clickhouselock.events.Events;
import io.github.clickhouselock.history.History;
import io.github.clickhouselock.internal.Limits;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.state.LeaseState;
import io.github.clickhouselock.store.Sharing;
import io.github.clickhouselock.wiring.Wiring;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A held lock. It renews itself until it is closed, and turns invalid before any rival can enter. It belongs to no
 * thread: any thread may use or close it.
 */
public final class Lease implements AutoCloseable {
    private final Hold hold;
    private final LockRequest request;
    private final Protocol protocol;
    private final Wiring wiring;
    private @Nullable LeaseState state;
    private final long acquiredAt = System.nanoTime();
    private final long askedAt;
    private volatile boolean workFailed;
    private final AtomicBoolean closed = new AtomicBoolean();

    Lease(Hold hold, LockRequest request, LockClient client, long askedAt) {
        this.request = request;
        wiring = client.wiring;
        protocol = client.protocol;
        this.hold = hold;
        this.askedAt = askedAt;
        if (wiring.history().isOn()) {
            hold.loss().thenRun(() -> record(held(), History.Outcome.LOST));
        }
        wiring.events().acquired(hold, Duration.ofNanos(acquiredAt - askedAt));
    }

    /** The lock's full name. */
    public String name() {
        return hold.info().name();
    }

    /** Names this hold in {@link LockClient#release} and {@link LockClient#renew}. */
    public String id() {
        return hold.info().id();
    }

    /** The fencing token, higher than that of every earlier holder of this name. Holders that may work side by side are not ordered among themselves. Empty under {@code classic}. */
    public OptionalLong token() {
        return hold.info().token() == 0
                ? OptionalLong.empty()
                : OptionalLong.of(hold.info().token());
    }

    /**
     * An SQL condition that is true while this lease lasts, and fails the statement once it is gone. Put it in the {@code WHERE} of an {@code INSERT … SELECT}. ClickHouse checks it when the statement starts, not at commit.
     * A client's first call asks ClickHouse whether its user could end what an earlier holder left running.
     *
     * @throws LockStoreException if that user lacks a grant, which it names, or if ClickHouse cannot be asked
     * @throws UnsupportedOperationException under {@code classic}
     */
    public String guard() {
        wiring.answers().answer(hold.proveFence());
        return hold.guard()
                .orElseThrow(() -> new UnsupportedOperationException(
                        "The classic protocol has no guard; use Protocol.QUEUE or Protocol.KEEPER"));
    }

    /** Whether the previous holder lost its lease or was force-released, so that its work may be half done. */
    public boolean abandoned() {
        return hold.abandoned();
    }

    /** True until it is closed or lost. It reads the clock and asks no server. */
    public boolean isValid() {
        return hold.isValid();
    }

    /** How long it stays valid if no further renewal succeeds. */
    public Duration remaining() {
        return Duration.ofNanos(hold.isValid() ? Math.max(0, hold.remaining()) : 0);
    }

    /** The loss, if it was lost before it was closed. */
    public Optional<LockLostException> loss() {
        return hold.isLost()
                ? Optional.of(new LockLostException(name(), hold.loss().join()))
                : Optional.empty();
    }

    /** Calls back once, on one of the client's threads, if it is lost or already was. */
    public void onLost(Consumer<LockLostException> callback) {
        hold.loss()
                .thenAcceptAsync(
                        reason -> Events.guarded(() -> callback.accept(new LockLostException(name(), reason))),
                        wiring.callbacks());
    }

    /**
     * Renews it now, which also shows whether it was force-released.
     *
     * @throws LockLostException if it is lost
     * @throws LockStoreException if ClickHouse failed; the lease may still be valid
     */
    public void renew() {
        reopenConnection();
        renewAfterOtherStatements();
    }

    void renewFor(Duration time) {
        reopenConnection();
        requireOpen(wiring.answers()
                .answer(hold.changeLease(request.leaseCovering(time, protocol).toNanos())));
    }

    // Unlike a write, a read is sent again if a proxy has closed the idle connections.
    private void reopenConnection() {
        if (hold.isValid()) {
            wiring.answers().ask(store -> store.status(name()));
        }
    }

    private void renewAfterOtherStatements() {
        requireOpen(wiring.answers().answer(hold.renew()));
    }

    /**
     * Replaces the request's {@link LockRequest#withHoldAtLeast holdAtLeast}, counted from now.
     *
     * @throws LockLostException if it is lost
     */
    public void setHoldAtLeast(Duration holdAtLeast) {
        request.withHoldAtLeast(holdAtLeast).validate(protocol);
        requireOpen(hold.setHoldAtLeast(holdAtLeast.toNanos()));
    }

    /**
     * Replaces the request's {@link LockRequest#withHoldAtMost holdAtMost}, counted from now. It may be longer or shorter.
     *
     * @throws LockLostException if it is lost
     */
    public void setHoldAtMost(Duration holdAtMost) {
        requireOpen(
                hold.setHoldAtMost(Limits.positive("setHoldAtMost", holdAtMost).toNanos()));
    }

    /**
     * The text stored with this lock: what the last {@link #writeState} that returned normally stored, or a later one
     * that failed. Null if there is none. It is read once, and after that changes only by this lease's own writes.
     *
     * @throws LockLostException if the lease is lost
     * @throws UnsupportedOperationException under {@code classic}
     */
    public @Nullable String readState() {
        return state().read();
    }

    /**
     * Stores up to 64 KiB of text with this lock, for every later holder to read. Null removes it. After an exception
     * from ClickHouse or a loss, the text may or may not have been stored.
     *
     * @throws LockLostException if the lease was lost before the write was confirmed
     * @throws IllegalStateException if the lease is shared, or one of several permits
     * @throws UnsupportedOperationException under {@code classic}
     */
    public void writeState(@Nullable String text) {
        if (request.permits() != Sharing.EXCLUSIVE) {
            throw new IllegalStateException("Only the exclusive holder of lock " + Text.quote(name())
                    + " may write its state, and this one has " + Sharing.describe(request.permits()));
        }
        state().write(text);
    }

    /** Lets history show that the work under this lease failed. Call it before {@link #close}; it changes nothing else. */
    public void markFailed() {
        workFailed = true;
    }

    private synchronized LeaseState state() {
        if (state == null) {
            state = new LeaseState(
                    new AsHolder(), hold, wiring.answers(), wiring.states(), request.permits() == Sharing.EXCLUSIVE);
        }
        return state;
    }

    String statementGuard() {
        return hold.statementGuard().orElseThrow();
    }

    String unannouncedGuard() {
        return hold.unannouncedGuard().orElseThrow();
    }

    boolean isExclusiveOf(Wiring client) {
        return wiring.equals(client) && request.permits() == Sharing.EXCLUSIVE;
    }

    void awaitMutations() {
        hold.awaitMutations().join();
    }

    private final class AsHolder implements LeaseState.Holder {
        @Override
        public void requireOpen(boolean valid) {
            Lease.this.requireOpen(valid);
        }

        @Override
        public void renewNow() {
            renewAfterOtherStatements();
        }
    }

    void loseWith(String otherName) {
        hold.lose("it was taken together with lock " + Text.quote(otherName) + ", which was lost");
    }

    private void requireOpen(boolean valid) {
        if (!valid) {
            throwIfLost();
            throw new IllegalStateException("The lease on lock " + Text.quote(name()) + " is closed");
        }
    }

    /**
     * Releases the lock. A release that fails is retried in the background and throws nothing. If the {@link #guard}
     * was read, it first waits for the mutations that carry it, for up to one lease or 5 s, whichever is longer.
     *
     * @throws LockLostException if the lease was lost before this call, so that no loss passes unnoticed,
     *     or if a guarded mutation was not seen to finish
     */
    @Override
    public void close() {
        end().join();
        throwIfLost();
    }

    /** Like {@link #close}, without blocking. The future completes on one of the client's threads. */
    public CompletableFuture<Void> closeAsync() {
        return end().thenRunAsync(this::throwIfLost, wiring.callbacks());
    }

    CompletableFuture<Void> end() {
        CompletableFuture<Void> ended = hold.close();
        if (!closed.compareAndSet(false, true)) {
            return ended;
        }
        Duration held = held();
        wiring.events().released(name(), held);
        return ended.thenRun(() -> {
            if (!hold.isLost()) {
                record(held, request.releasesOnClose() ? History.Outcome.RELEASED : History.Outcome.DETACHED);
            }
        });
    }

    private Duration held() {
        return Duration.ofNanos(System.nanoTime() - acquiredAt);
    }

    private void record(Duration held, History.Outcome outcome) {
        wiring.history()
                .record(name(), hold.info().token(), Duration.ofNanos(acquiredAt - askedAt), held, outcome, workFailed);
    }

    private void throwIfLost() {
        Optional<LockLostException> loss = loss();
        if (loss.isPresent()) {
            throw loss.get();
        }
    }
}
