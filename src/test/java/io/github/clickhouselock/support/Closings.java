package io.github.clickhouselock.support;

import static org.junit.jupiter.api.Assertions.assertAll;

import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.Predicate;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ExtensionContext.StoreScope;

/**
 * A client waits two seconds for leases that a test left open, so clients close while the next test runs. One that
 * throws or hangs fails a later test, or else the end of the run, under the name of the test that opened it.
 */
final class Closings {
    private static final Queue<Closing> UNREPORTED = new ConcurrentLinkedQueue<>();

    private record Closing(String test, CompletableFuture<Void> done) {
        void join() {
            try {
                done.join();
            } catch (RuntimeException e) {
                throw new AssertionError("The clients of " + test + " did not close", e);
            }
        }
    }

    private Closings() {}

    /** Closes the clients side by side, and then the proxies that they talk through. */
    static void start(ExtensionContext context, List<AutoCloseable> clients, List<AutoCloseable> proxies) {
        CompletableFuture<Void> done = CompletableFuture.allOf(
                        clients.stream().map(Closings::closeAsync).toArray(CompletableFuture[]::new))
                .orTimeout(30, TimeUnit.SECONDS)
                .whenComplete((closed, failure) -> closeAll(proxies));
        UNREPORTED.add(new Closing(context == null ? "an earlier test" : context.getUniqueId(), done));
        if (context != null) {
            context.getStore(StoreScope.LAUNCHER_SESSION, Namespace.GLOBAL)
                    .getOrComputeIfAbsent(Closings.class, key -> (AutoCloseable) () -> report(closing -> true));
        }
    }

    /** Closes each in turn, even if an earlier one throws. */
    static void closeAll(List<AutoCloseable> resources) {
        assertAll(resources.stream().map(resource -> resource::close));
    }

    static void reportFinished() {
        report(closing -> closing.done().isDone());
    }

    private static void report(Predicate<Closing> due) {
        List<Closing> closings = UNREPORTED.stream().filter(due).toList();
        UNREPORTED.removeAll(closings);
        assertAll(closings.stream().map(closing -> closing::join));
    }

    private static CompletableFuture<Void> closeAsync(AutoCloseable client) {
        return CompletableFuture.runAsync(() -> closeAll(List.of(client)), task -> {
            Thread closer = new Thread(task, "fixture-closer");
            closer.setDaemon(true);
            closer.start();
        });
    }
}
