package io.github.clickhouselock.support;

import static org.awaitility.Awaitility.await;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A test's grip on one statement passing through a {@link FaultProxy}. */
public final class Gate {
    private final CompletableFuture<String> arrived = new CompletableFuture<>();
    private final CompletableFuture<Void> opened = new CompletableFuture<>();
    private final CompletableFuture<Void> done = new CompletableFuture<>();

    private final Runnable removal;

    Gate(Runnable removal) {
        this.removal = removal;
    }

    /** For a statement that need not come. Any other gate fails its test unless it meets one. */
    public void withdraw() {
        removal.run();
    }

    /** Waits for the statement and returns its SQL. At a gate on the reply, ClickHouse has run it by then. */
    public String awaitArrival() {
        return await(arrived, "No matching statement arrived");
    }

    public void open() {
        opened.complete(null);
    }

    /** Waits until ClickHouse has answered, or the proxy has disposed of a statement that it does not forward. */
    public void awaitDone() {
        await(done, "ClickHouse did not answer the gated statement");
    }

    void arrive(String sql) {
        arrived.complete(sql);
    }

    void pass() {
        opened.join();
    }

    void finish() {
        done.complete(null);
    }

    void fail(Exception cause) {
        arrived.completeExceptionally(cause);
        done.completeExceptionally(cause);
    }

    private static <T> T await(CompletableFuture<T> event, String failure) {
        try {
            return event.get(20, TimeUnit.SECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw new AssertionError(failure, e);
        } catch (ExecutionException | TimeoutException e) {
            throw new AssertionError(failure, e);
        }
    }
}
