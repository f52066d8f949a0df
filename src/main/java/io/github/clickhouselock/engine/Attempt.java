package io.github.clickhouselock.engine;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Claim;
import io.github.clickhouselock.store.Entry;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.Verdict;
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

    private final Loop loop;
    private final Line line;
    private final Waiter waiter;
    private final Claim claim;
    private final long startedAt;

    private Loop.Alarm nextRound = Loop.Alarm.NONE;
    private @Nullable Outcome lastFinding;
    private List<Entry> lastSeen = List.of();
    private boolean inFlight;
    private long roundStartedAt;
    private int failures;
    private boolean logged;
    private boolean stopped;
    private boolean obstructed;

    Attempt(LockEngine engine, Line line, Waiter waiter) {
        this.line = line;
        this.waiter = waiter;
        loop = engine.loop;
        claim = engine.store.claim(waiter.demand.spec());
        startedAt = loop.nanoTime();
    }

    void start() {
        inFlight = true;
        roundStartedAt = loop.nanoTime();
        Futures.calling(claim::advance).whenCompleteAsync(this::onRound, loop);
    }

    private void onRound(@Nullable Verdict verdict, @Nullable Throwable failure) {
        inFlight = false;
        if (stopped) {
            return;
        }
        obstructed = verdict instanceof Verdict.Busy
                || (verdict == null
                        && (failures + 1 >= FAILURES_PER_TRY || loop.nanoTime() - roundStartedAt > Line.GRACE));
        if (verdict instanceof Verdict.Granted grant) {
            line.granted(waiter, claim, grant);
        } else if (verdict instanceof Verdict.Refused refused) {
            line.dismiss(waiter, new Outcome.Refused(refused.reason()));
        } else if (verdict instanceof Verdict.Busy busy) {
            proceed(sawOthers(busy.ahead()), busy.pause(), waiter.demand.spec().tryOnce());
        } else if (verdict instanceof Verdict.Settling settling) {
            proceed(sawOthers(settling.rivals()), settling.pause(), false);
        } else {
            StoreException cause = StoreException.of(requireNonNull(failure));
            LOG.debug("An attempt at lock {} failed", Text.quote(line.name), cause);
            failures++;
            boolean hopeless = !cause.retryable() || (waiter.demand.spec().tryOnce() && failures >= FAILURES_PER_TRY);
            proceed(new Outcome.Failed(cause), FIRST_BACKOFF << Math.min(failures - 1, 4), hopeless);
        }
    }

    private Outcome sawOthers(List<Entry> others) {
        failures = 0;
        if (!others.isEmpty()) {
            // The first few name the holder; keeping a long line for every waiter would cost its square.
            lastSeen = others.stream().sorted(Entry.HOLDERS_FIRST).limit(8).toList();
            if (!logged && loop.nanoTime() - startedAt > LOG_AFTER) {
                logged = true;
                LOG.info("Waiting for lock {}: {}", Text.quote(line.name), Entry.describe(others));
            }
        }
        return new Outcome.Busy(lastSeen);
    }

    private void proceed(Outcome finding, long pause, boolean isFinal) {
        lastFinding = finding;
        if (isFinal || waiter.overdue) {
            line.dismiss(waiter, finding);
        } else {
            nextRound = loop.schedule(pause, this::start);
            line.answerImpatient();
            line.dismissThoseWhoGiveWay();
        }
    }

    /** Whether its last round found another client in the way, or the store out of order. */
    boolean isObstructed() {
        return obstructed;
    }

    boolean inFlight() {
        return inFlight;
    }

    /** What to tell a waiter whose time is up; empty while the first round is still young. */
    Optional<Outcome> standing() {
        if (inFlight && loop.nanoTime() - roundStartedAt > Line.GRACE && !(lastFinding instanceof Outcome.Failed)) {
            return Optional.of(noAnswer(waiter.demand));
        }
        return Optional.ofNullable(lastFinding);
    }

    static Outcome noAnswer(Demand demand) {
        return new Outcome.Failed(StoreException.unavailable("ClickHouse did not answer in time while acquiring lock "
                + Text.quote(demand.spec().name()) + "; check serverUrl, the network and the server's load"));
    }

    Claim stop() {
        stopped = true;
        nextRound.cancel();
        return claim;
    }
}
