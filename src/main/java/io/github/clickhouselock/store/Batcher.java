package io.github.clickhouselock.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Group commit. An item goes out at once when nothing is in flight; otherwise it joins the next statement. It never
 * joins one that has begun, so a read sees everything that was acknowledged before it was asked for.
 *
 * @param <I> what one caller adds
 * @param <R> the statement's result, which all its callers share
 */
public final class Batcher<I, R> {
    // Escaping can make a name four times as long, and ClickHouse parses at most 256 KiB of a query.
    private static final int MAX_BYTES = 48_000;
    private static final int ITEM_BYTES = 16;
    private static final long PATIENCE = TimeUnit.MILLISECONDS.toNanos(200);

    private static final long LONGEST_PATIENCE = TimeUnit.MILLISECONDS.toNanos(600);

    private static final int CROWD = 16;
    private static final long CROWD_RETURNS = TimeUnit.MILLISECONDS.toNanos(50);
    private static final long LULL = TimeUnit.MICROSECONDS.toNanos(600);
    private static final long LONGEST_GATHER = TimeUnit.MILLISECONDS.toNanos(8);

    private final Loop loop;
    private final Throttle throttle;
    private final Function<I, String> nameOf;
    private final Function<List<I>, CompletableFuture<R>> statement;
    private final Deque<Pending<I, R>> pending = new ArrayDeque<>();
    private Loop.Alarm impatience = Loop.Alarm.NONE;
    /** About how long its statements take. */
    private long usual;

    private int inFlight;
    private long generation;
    private long crowdedUntil;
    private boolean open = true;
    private boolean flushQueued;

    public Batcher(Loop loop, Function<I, String> nameOf, Function<List<I>, CompletableFuture<R>> statement) {
        this(loop, new Throttle(loop, Integer.MAX_VALUE), nameOf, statement);
    }

    /** A batch is closed only when the throttle gives it a turn, so it grows while it waits. */
    public Batcher(
            Loop loop,
            Throttle throttle,
            Function<I, String> nameOf,
            Function<List<I>, CompletableFuture<R>> statement) {
        this.loop = loop;
        this.throttle = throttle;
        this.nameOf = nameOf;
        this.statement = statement;
        crowdedUntil = loop.nanoTime();
    }

    public CompletableFuture<R> submit(I item) {
        Pending<I, R> entry = new Pending<>(item, new CompletableFuture<>());
        pending.add(entry);
        flushSoon();
        return entry.result();
    }

    // Behind the tasks already on the loop, so that what they submit shares the statement.
    private void flushSoon() {
        if (open && !flushQueued && !pending.isEmpty()) {
            flushQueued = true;
            long now = loop.nanoTime();
            loop.execute(now - crowdedUntil < 0 ? () -> gather(0, now + LONGEST_GATHER) : this::flush);
        }
    }

    // The callers of a large statement come back within milliseconds, and those that just miss the next wait it out.
    private void gather(int before, long until) {
        int count = pending.size();
        if (count == before || loop.nanoTime() - until >= 0) {
            flush();
        } else {
            loop.schedule(LULL, () -> gather(count, until));
        }
    }

    private void flush() {
        throttle.run(this::sendPending);
    }

    private CompletableFuture<Void> sendPending() {
        flushQueued = false;
        List<Pending<I, R>> batch = new ArrayList<>();
        for (int bytes = 0; !pending.isEmpty(); batch.add(pending.remove())) {
            bytes += ITEM_BYTES + nameOf.apply(pending.element().item()).getBytes(UTF_8).length;
            if (bytes > MAX_BYTES && !batch.isEmpty()) {
                break;
            }
        }
        long mine = ++generation;
        open = false;
        inFlight++;
        // A statement that hangs holds up the others only briefly; the wait grows, to spare a slow server.
        impatience = loop.schedule(Math.max(PATIENCE, 2 * usual) * inFlight, this::reopen);
        long sentAt = loop.nanoTime();
        return send(batch).whenComplete((ignored, failure) -> {
            inFlight--;
            usual += (Math.min(loop.nanoTime() - sentAt, LONGEST_PATIENCE / 2) - usual) / 4;
            if (batch.size() >= CROWD) {
                crowdedUntil = loop.nanoTime() + CROWD_RETURNS;
            }
            if (mine == generation) {
                impatience.cancel();
                reopen();
            }
        });
    }

    private void reopen() {
        open = true;
        flushSoon();
    }

    private CompletableFuture<Void> send(List<Pending<I, R>> batch) {
        return Futures.calling(
                        () -> statement.apply(batch.stream().map(Pending::item).toList()))
                .handle((result, failure) -> deliver(batch, result, failure))
                .thenCompose(Function.identity());
    }

    private CompletableFuture<Void> deliver(List<Pending<I, R>> batch, R result, @Nullable Throwable failure) {
        if (failure == null) {
            batch.forEach(entry -> entry.result().complete(result));
        } else if (batch.size() > 1 && StoreException.of(failure).code() == ErrorCodes.VIOLATED_CONSTRAINT) {
            // Nothing was written, so halving finds the bad item without sending any row twice.
            int half = batch.size() / 2;
            return send(batch.subList(0, half)).thenCompose(ignored -> send(batch.subList(half, batch.size())));
        } else {
            batch.forEach(entry -> entry.result().completeExceptionally(failure));
        }
        return completedFuture(null);
    }

    private record Pending<I, R>(I item, CompletableFuture<R> result) {}
}
