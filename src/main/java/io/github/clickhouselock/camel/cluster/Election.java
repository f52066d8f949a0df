package io.github.clickhouselock.camel.cluster;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockException;
import io.github.clickhouselock.LockRequest;
import io.github.clickhouselock.LockTimeoutException;
import io.github.clickhouselock.internal.Text;
import java.time.Duration;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Contends for one lock until stopped. Changes are announced on its own thread with no lock held, and stopping never
 * waits for that thread, so a listener may stop anything.
 */
final class Election {
    private static final Logger LOG = LoggerFactory.getLogger(Election.class);
    private static final long TICK_MILLIS = 50;
    private static final int TICKS_AFTER_FAILURE = 10;
    /** {@code master:} starts its consumer a second after the event, and ignores a loss that comes before that. */
    private static final int TICKS_OF_REMINDERS = 40;

    final LockClient client;
    final LockRequest request;

    private final Duration stepDownAt;
    private final Runnable announce;
    private final ScheduledThreadPoolExecutor thread;

    private volatile @Nullable Lease lease;
    private volatile boolean steppingDown;
    private volatile boolean stopped;
    private @Nullable CompletableFuture<Lease> candidacy;
    private int idleTicks;
    private int reminders;
    private boolean failing;

    Election(LockClient client, LockRequest request, Duration term, Runnable announce) {
        this.client = client;
        this.request = request.withTimeout(Duration.ofMinutes(10));
        this.announce = announce;
        // With the lease's own margin, the routes get a third of the lease to stop in.
        stepDownAt = term.dividedBy(4);
        thread = new ScheduledThreadPoolExecutor(
                1,
                task -> {
                    Thread created = new Thread(task, "clickhouse-lock-election");
                    created.setDaemon(true);
                    return created;
                },
                new ThreadPoolExecutor.DiscardPolicy());
    }

    void start() {
        // Here, so that terms which the protocol cannot meet fail the start.
        candidacy = client.acquireAsync(request);
        thread.scheduleWithFixedDelay(this::tick, 0, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }

    boolean isLeader() {
        Lease held = lease;
        if (held != null && held.remaining().compareTo(stepDownAt) <= 0) {
            steppingDown = true;
        }
        return held != null && !steppingDown && !stopped;
    }

    void run(Runnable task) {
        thread.execute(task);
    }

    void stop() {
        stopped = true;
        thread.execute(() -> {
            resign();
            if (candidacy != null) {
                candidacy.cancel(false);
                candidacy.thenAccept(Lease::closeAsync);
            }
        });
        thread.shutdown();
    }

    private void tick() {
        if (stopped) {
            return;
        }
        if (lease != null) {
            if (!isLeader()) {
                resign();
                reminders = TICKS_OF_REMINDERS;
            }
            return;
        }
        if (reminders > 0) {
            reminders--;
            announce.run();
        }
        if (candidacy == null) {
            if (idleTicks-- <= 0) {
                candidacy = client.acquireAsync(request);
            }
        } else if (candidacy.isDone()) {
            count(candidacy);
            candidacy = null;
        }
    }

    private void count(CompletableFuture<Lease> result) {
        try {
            Lease won = withFullTerm(result.join());
            steppingDown = false;
            lease = won;
            failing = false;
            LOG.info("{} now leads {}", Text.oneLine(client.owner()), Text.quote(request.name()));
            announce.run();
        } catch (CompletionException | CancellationException | LockException e) {
            if (!(e.getCause() instanceof LockTimeoutException)) {
                if (!failing) {
                    LOG.warn(
                            "Cannot stand for {}, and will keep trying: {}",
                            Text.quote(request.name()),
                            e.getMessage());
                }
                failing = true;
                idleTicks = TICKS_AFTER_FAILURE;
            }
        }
    }

    // A lock that was claimed behind its holder starts with a short lease, on which a leader would step down at once.
    private Lease withFullTerm(Lease won) {
        try {
            if (won.remaining().compareTo(stepDownAt.multipliedBy(2)) < 0) {
                won.renew();
            }
            return won;
        } catch (LockException e) {
            won.closeAsync();
            throw e;
        }
    }

    // The routes stop first, and only then is the lock released.
    private void resign() {
        Lease held = lease;
        if (held != null) {
            LOG.info("{} no longer leads {}", Text.oneLine(client.owner()), Text.quote(request.name()));
            announce.run();
            lease = null;
            held.closeAsync();
        }
    }
}
