package io.github.clickhouselock.load.client;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.load.stage.LoadOptions;
import io.github.clickhouselock.store.StoreException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;

/**
 * Lines up the small appends of one process, by their table and options. One that finds its line empty starts at once, and those
 * that arrive meanwhile go on together. Thread-safe.
 */
public final class AppendLines {
    private final Attempts attempts;
    private final Executor threads;

    /** A line exists for as long as a thread works on it. */
    private final Map<LoadOptions, List<Append>> lines = new HashMap<>();

    AppendLines(Attempts attempts, Executor threads) {
        this.attempts = attempts;
        this.threads = threads;
    }

    /** Returns once it has its outcome. If it is alone, it is loaded on this thread. */
    public void load(Append append) throws InterruptedException {
        LoadOptions line = append.member().options().apartFromItsBody();
        if (join(line, append, false)) {
            try {
                GroupAppender.run(attempts, line, List.of(append));
            } finally {
                goOnInBackground(line);
            }
            return;
        }
        try {
            append.outcome().get();
        } catch (ExecutionException failed) {
            // The outcome has it.
        } catch (InterruptedException e) {
            leave(line, append);
            throw e;
        }
    }

    /** Returns at once. */
    public void submit(Append append) {
        LoadOptions line = append.member().options().apartFromItsBody();
        if (join(line, append, true)) {
            goOnInBackground(line);
        }
    }

    /** On this thread, and apart from any line. */
    public void loadAll(LoadOptions options, List<Append> appends) throws InterruptedException {
        GroupAppender.run(attempts, options, appends);
    }

    /** True if the line was empty, and so is the caller's to work on. */
    private synchronized boolean join(LoadOptions line, Append append, boolean evenIfFirst) {
        boolean isFirst = !lines.containsKey(line);
        List<Append> waiting = lines.computeIfAbsent(line, first -> new ArrayList<>());
        if (evenIfFirst || !isFirst) {
            waiting.add(append);
        }
        return isFirst;
    }

    private synchronized void leave(LoadOptions line, Append append) {
        Optional.ofNullable(lines.get(line)).ifPresent(waiting -> waiting.remove(append));
    }

    /** The line ends if nobody waits. */
    private synchronized List<Append> takeWaiting(LoadOptions line) {
        List<Append> waiting = requireNonNull(lines.remove(line));
        if (!waiting.isEmpty()) {
            lines.put(line, new ArrayList<>());
        }
        return waiting;
    }

    private void goOnInBackground(LoadOptions line) {
        for (List<Append> waiting = takeWaiting(line); !waiting.isEmpty(); waiting = takeWaiting(line)) {
            List<Append> next = waiting;
            try {
                threads.execute(() -> work(line, next));
                return;
            } catch (RejectedExecutionException closed) {
                next.forEach(append ->
                        append.outcome().completeExceptionally(StoreException.refused("The loader is closed")));
            }
        }
    }

    private void work(LoadOptions line, List<Append> appends) {
        try {
            GroupAppender.run(attempts, line, appends);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        } finally {
            goOnInBackground(line);
        }
    }
}
