package io.github.clickhouselock.engine;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Claim;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Pacing;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.StoreException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Drives one claim, round by round, until it is granted or its waiter must be told no. */
final class Attempt {
    private static final Logger LOG = LoggerFactory.getLogger(Attempt.class);
    private static final long FIRST_BACKOFF = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long LOG_AFTER = TimeUnit.SECONDS.toNanos(1);
    private static final int FAILURES_PER_TRY = 3;

    private enum State {
        /** A round is with the store. */
        ASKING,
        /** The next round is due soon. */
        PAUSING,
        /** Far back in line, so that the next round may be seconds away. */
        RESTING,
        STOPPED
    }

    private final Loop loop;
    private final LocalWaitQueue queue;
    private final Waiter waiter;
    private final Contender contender;
    private final long startedAt;

    private Loop.Alarm nextRound = Loop.Alarm.NONE;
    private @Nullable Outcome lastFinding;
    private List<ClaimInfo> lastSeen = List.of();
    private State state = State.PAUSING;
    private long roundStartedAt;
    private int failures;
    private boolean logged;
    private boolean obstructed;
    private List<String> ownIds = List.of();

    Attempt(LockEngine engine, LocalWaitQueue queue, Waiter waiter) {
        this.queue = queue;
        this.waiter = waiter;
        loop = engine.loop;
        contender = engine.store.contend(waiter.request.spec());
        startedAt = loop.nanoTime();
    }

    void start() {
        state = State.ASKING;
        roundStartedAt = loop.nanoTime();
        ownIds = queue.idsInUse();
        Futures.calling(contender::advance)
                .whenComplete((result, failure) -> loop.execute(() -> onRound(result, failure)));
    }

    private void onRound(@Nullable RoundResult result, @Nullable Throwable failure) {
        if (state == State.STOPPED) {
            return;
        }
        state = State.PAUSING;
        if (result != null) {
            queue.answers.noteRound(loop.nanoTime() - roundStartedAt);
        }
        obstructed = (result instanceof RoundResult.Busy blocked
                        && !blocked.ahead().stream().allMatch(claim -> ownIds.contains(claim.id())))
                || (result == null
                        && (failures + 1 >= FAILURES_PER_TRY
                                || loop.nanoTime() - roundStartedAt > LocalWaitQueue.GRACE));
        if (result instanceof RoundResult.Granted grant) {
            queue.granted(waiter, grant);
        } else if (result instanceof RoundResult.Refused refused) {
            queue.dismiss(waiter, new Outcome.Refused(refused.reason()));
        } else if (result instanceof RoundResult.Busy busy) {
            proceed(sawOthers(busy.ahead()), busy.pause(), waiter.request.spec().tryOnce());
        } else if (result instanceof RoundResult.Settling settling) {
            proceed(sawOthers(settling.rivals()), settling.pause(), false);
        } else {
            StoreException cause = StoreException.of(requireNonNull(failure));
            LOG.debug("An attempt at lock {} failed", Text.quote(queue.name), cause);
            failures++;
            boolean hopeless = !cause.retryable() || (waiter.request.spec().tryOnce() && failures >= FAILURES_PER_TRY);
            proceed(new Outcome.Failed(cause), FIRST_BACKOFF << Math.min(failures - 1, 4), hopeless);
        }
    }

    private Outcome sawOthers(List<ClaimInfo> others) {
        failures = 0;
        if (!others.isEmpty()) {
            // The first few name the holder; keeping a long line for every waiter would cost its square.
            lastSeen = others.stream().sorted(ClaimInfo.HOLDERS_FIRST).limit(8).toList();
            if (!logged && loop.nanoTime() - startedAt > LOG_AFTER) {
                logged = true;
                LOG.info("Waiting for lock {}: {}", Text.quote(queue.name), ClaimInfo.describe(others));
            }
        }
        return new Outcome.Busy(lastSeen);
    }

    private void proceed(Outcome finding, long pause, boolean isFinal) {
        lastFinding = finding;
        queue.answers.note(finding);
        if (isFinal || waiter.overdue) {
            queue.dismiss(waiter, finding);
        } else {
            boolean rests = waiter.request.spec().retryDelay() == 0
                    && waiter.request.spec().settle() == 0
                    && Pacing.isRest(pause);
            state = rests ? State.RESTING : State.PAUSING;
            nextRound = loop.schedule(pause, this::start);
            queue.onProgress();
        }
    }

    /** Far back in line, its last look may be seconds old. False if it is recent enough to answer by. */
    boolean lookAgainIfResting() {
        if (state != State.RESTING) {
            return false;
        }
        nextRound.cancel();
        start();
        return true;
    }

    /** Whether its last round found another client in the way, or the store out of order. */
    boolean isObstructed() {
        return obstructed;
    }

    /** If so, it has its place in line. */
    boolean hasFoundItBusy() {
        return lastFinding instanceof Outcome.Busy;
    }

    boolean inFlight() {
        return state == State.ASKING;
    }

    /** What to tell a waiter whose time is up; empty while the first round is still young. */
    Optional<Outcome> standing() {
        if (inFlight()
                && loop.nanoTime() - roundStartedAt > queue.answers.patience()
                && !(lastFinding instanceof Outcome.Failed)) {
            return Optional.of(noAnswer(waiter.request));
        }
        return Optional.ofNullable(lastFinding);
    }

    static Outcome noAnswer(AcquireRequest request) {
        return new Outcome.Failed(StoreException.unavailable("ClickHouse did not answer in time while acquiring lock "
                + Text.quote(request.spec().name()) + "; check serverUrl, the network and the server's load"));
    }

    Claim stop() {
        state = State.STOPPED;
        nextRound.cancel();
        return contender;
    }
}
