package io.github.clickhouselock.store;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Runs a few statements at a time, in order. One that hangs gives up its turn, so it holds up nobody for long. */
public final class Throttle {
    private static final Duration USUAL_TURN = Duration.ofMillis(400);

    private final Loop loop;
    private final Deque<CompletableFuture<Void>> waiting = new ArrayDeque<>();
    private final long longestTurn;
    private int free;

    public Throttle(Loop loop, int turns) {
        this(loop, turns, USUAL_TURN);
    }

    public Throttle(Loop loop, int turns, Duration longestTurn) {
        this.longestTurn = longestTurn.toNanos();
        this.loop = loop;
        free = turns;
    }

    public <T> CompletableFuture<T> run(Supplier<CompletableFuture<T>> statement) {
        CompletableFuture<Void> turn = new CompletableFuture<>();
        if (free > 0) {
            free--;
            turn.complete(null);
        } else {
            waiting.add(turn);
        }
        return turn.thenCompose(mine -> {
            CompletableFuture<Void> over = new CompletableFuture<>();
            Loop.Alarm alarm = loop.schedule(longestTurn, () -> over.complete(null));
            over.thenRunAsync(this::passOn, loop);
            return statement.get().whenComplete((result, failure) -> {
                alarm.cancel();
                over.complete(null);
            });
        });
    }

    private void passOn() {
        CompletableFuture<Void> next = waiting.poll();
        if (next == null) {
            free++;
        } else {
            next.complete(null);
        }
    }
}
