package io.github.clickhouselock.camel.cluster;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import org.apache.camel.CamelContext;
import org.apache.camel.cluster.CamelClusterEventListener;
import org.apache.camel.spi.ShutdownStrategy;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Contends for one namespace's lock until stopped. Each state has one method, which moves on or says when to look
 * again. None of them blocks or runs a listener, so a listener may throw, hang or stop anything.
 */
final class Election {
    private enum State {
        /** Waits for the lock. */
        CANDIDATE,
        /** Has no claim, and waits before it makes one. */
        BACKING_OFF,
        /** Holds the lock, and its routes run. */
        LEADING,
        /** Could not renew in time. Holds what is left of the lease while its work ends, and then stands again. */
        STEPPING_DOWN,
        /** Was stopped. Holds the lock while its work ends. */
        LEAVING,
        STOPPED
    }

    private static final Logger LOG = LoggerFactory.getLogger(Election.class);
    private static final Duration CANDIDACY = Duration.ofMinutes(10);
    private static final Duration BACK_OFF = Duration.ofMillis(500);
    /** Camel has no event for a route that has become idle. */
    private static final Duration DRAIN_POLL = Duration.ofMillis(25);

    private static final Duration LAST_CALL = Duration.ofSeconds(1);

    private final CamelContext context;
    private final LockClient client;
    private final LockRequest request;
    private final Duration stepDownAt;
    private final LeadershipListeners listeners;
    private final MasterRoutes routes;
    private final ScheduledExecutorService timer;
    /** For listeners, which may block. */
    private final ExecutorService workers;

    private final CompletableFuture<Void> stopped = new CompletableFuture<>();

    private State state = State.CANDIDATE;
    private CompletableFuture<Lease> candidacy;
    private @Nullable Lease lease;
    private @Nullable Future<?> alarm;
    /** The {@link System#nanoTime} at which backing off or draining ends. */
    private long deadline;

    private @Nullable Throwable lastFailure;

    /** Asks for the lock at once, so that terms which the protocol cannot meet fail the view's start. */
    Election(CamelContext context, LockClient client, String namespace, Duration term, LeadershipListeners listeners) {
        this.context = context;
        this.client = client;
        this.listeners = listeners;
        request = LockRequest.of("leader").withKey(namespace).withLease(term).withTimeout(CANDIDACY);
        // With the lease's own margin, the routes get a third of the lease to stop in.
        stepDownAt = term.dividedBy(4);
        routes = new MasterRoutes(context, namespace);
        candidacy = client.acquireAsync(request);
        timer = context.getExecutorServiceManager().newSingleThreadScheduledExecutor(this, "ClickHouseLockElection");
        workers = context.getExecutorServiceManager().newCachedThreadPool(listeners, "ClickHouseLockLeadership");
    }

    LockClient client() {
        return client;
    }

    String lockName() {
        return request.name();
    }

    /** Completes once the election has stopped and has told the client to release the lock. */
    CompletableFuture<Void> stopped() {
        return stopped;
    }

    synchronized void start() {
        awaitCandidacy();
    }

    /** Reads the clock, so that a process which wakes from a pause does not claim a lead that has run out. */
    synchronized boolean isLeader() {
        if (state == State.LEADING && timeToStepDown().isZero()) {
            resign(State.STEPPING_DOWN);
        }
        return state == State.LEADING;
    }

    synchronized void greet(CamelClusterEventListener listener) {
        if (state != State.STOPPED) {
            listeners.tell(listener, workers);
        }
    }

    /** Returns at once, because {@code master:} stops its view first and its consumer afterwards. */
    synchronized void stop() {
        switch (state) {
            case CANDIDATE -> {
                withdraw(candidacy);
                end();
            }
            case BACKING_OFF -> end();
            case LEADING -> resign(State.LEAVING);
            case STEPPING_DOWN -> enter(State.LEAVING);
            case LEAVING, STOPPED -> {}
        }
    }

    /** Camel has stopped every route, so only listeners are left to wait for, and one of them may be the caller. */
    synchronized void stopAfterRoutes() {
        stop();
        deadline = System.nanoTime() + LAST_CALL.toNanos();
        routes.allStopped();
        lookAgainIn(Duration.ZERO);
    }

    private synchronized void advance() {
        try {
            switch (state) {
                case CANDIDATE -> asCandidate();
                case BACKING_OFF -> backingOff();
                case LEADING -> leading();
                case STEPPING_DOWN -> steppingDown();
                case LEAVING -> leaving();
                case STOPPED -> {}
            }
        } catch (RuntimeException | Error e) {
            LOG.warn("The election for {} failed while {}, and will try again", Text.quote(lockName()), state, e);
            lookAgainIn(BACK_OFF);
        }
    }

    private void asCandidate() {
        if (!candidacy.isDone()) {
            return;
        }
        try {
            lease = candidacy.join();
        } catch (CompletionException | CancellationException e) {
            backOff(e.getCause() != null ? e.getCause() : e);
            return;
        }
        lastFailure = null;
        enter(State.LEADING);
        LOG.info("{} now leads {}", Text.oneLine(client.owner()), Text.quote(lockName()));
        requireNonNull(lease).onLost(loss -> wake());
        listeners.tellAll(workers);
    }

    private void backingOff() {
        if (!timeLeft().isZero()) {
            lookAgainIn(timeLeft());
        } else {
            stand();
        }
    }

    private void leading() {
        if (isLeader()) {
            lookAgainIn(timeToStepDown());
        }
    }

    private void steppingDown() {
        if (!listeners.remindStartingMasters(workers)
                && (!requireNonNull(lease).isValid() || isDrainOver(routes::areIdle))) {
            release();
            backOffFor(Duration.ZERO);
        } else {
            lookAgainIn(DRAIN_POLL);
        }
    }

    private void leaving() {
        if (!listeners.remindStartingMasters(workers) && isDrainOver(routes::haveDrained)) {
            release();
            end();
        } else {
            lookAgainIn(DRAIN_POLL);
        }
    }

    // Listeners first: until they have stopped their consumers, an idle route may start another exchange.
    private boolean isDrainOver(BooleanSupplier routesDone) {
        if (timeLeft().isZero()) {
            LOG.warn(
                    "Giving up the lock {} although {} is still running, because the time to shut down is over",
                    Text.quote(lockName()),
                    listeners.areIdle() ? "an exchange" : "a leadership listener");
            return true;
        }
        return listeners.areIdle() && routesDone.getAsBoolean();
    }

    private void stand() {
        candidacy = client.acquireAsync(request);
        state = State.CANDIDATE;
        awaitCandidacy();
    }

    private void awaitCandidacy() {
        candidacy.whenCompleteAsync((won, failure) -> wake(), workers);
    }

    private static void withdraw(CompletableFuture<Lease> claim) {
        claim.cancel(false);
        claim.thenAccept(Lease::closeAsync);
    }

    private void backOff(Throwable failure) {
        if (failure instanceof LockTimeoutException) {
            stand();
            return;
        }
        if (lastFailure == null) {
            LOG.warn("Cannot stand for {}, and will keep trying: {}", Text.quote(lockName()), failure.getMessage());
        }
        lastFailure = failure;
        backOffFor(BACK_OFF);
    }

    private void backOffFor(Duration pause) {
        deadline = System.nanoTime() + pause.toNanos();
        enter(State.BACKING_OFF);
    }

    private void resign(State draining) {
        ShutdownStrategy shutdown = context.getShutdownStrategy();
        deadline = System.nanoTime() + shutdown.getTimeUnit().toNanos(shutdown.getTimeout());
        enter(draining);
        LOG.info("{} no longer leads {}", Text.oneLine(client.owner()), Text.quote(lockName()));
        listeners.tellAll(workers);
    }

    private void release() {
        requireNonNull(lease).closeAsync();
        lease = null;
    }

    private void end() {
        enter(State.STOPPED);
        context.getExecutorServiceManager().shutdown(timer);
        context.getExecutorServiceManager().shutdown(workers);
        stopped.complete(null);
    }

    private void enter(State next) {
        state = next;
        lookAgainIn(Duration.ZERO);
    }

    private synchronized void wake() {
        lookAgainIn(Duration.ZERO);
    }

    private void lookAgainIn(Duration delay) {
        if (alarm != null) {
            alarm.cancel(false);
        }
        if (state != State.STOPPED) {
            alarm = timer.schedule(this::advance, delay.toNanos(), TimeUnit.NANOSECONDS);
        }
    }

    private Duration timeToStepDown() {
        Duration left = requireNonNull(lease).remaining().minus(stepDownAt);
        return left.isNegative() ? Duration.ZERO : left;
    }

    private Duration timeLeft() {
        return Duration.ofNanos(Math.max(0, deadline - System.nanoTime()));
    }
}
