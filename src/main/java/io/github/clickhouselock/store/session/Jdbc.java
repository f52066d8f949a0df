package io.github.clickhouselock.store.session;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Runs blocking JDBC work off the loop, and answers within {@code requestTimeout} whatever the driver does. */
public final class Jdbc {
    private static final int MAX_THREADS = 64;
    private static final long SLOW = TimeUnit.MILLISECONDS.toNanos(500);

    private final Loop loop;
    private final Connections connections;
    private final Duration requestTimeout;
    private final Failover failover;
    private final Profile profile = new Profile();
    private final ThreadPoolExecutor threads;
    private final Set<Call<?>> inFlight = new HashSet<>();

    public Jdbc(Loop loop, Connections connections, Duration requestTimeout, ThreadFactory threadFactory) {
        this.loop = loop;
        this.connections = connections;
        this.requestTimeout = requestTimeout;
        failover = new Failover(connections.eachServer().size(), requestTimeout);
        threads = new ThreadPoolExecutor(0, MAX_THREADS, 10, TimeUnit.SECONDS, new SynchronousQueue<>(), threadFactory);
    }

    /** From now on a statement that fails or hangs on one server may be given to another. */
    public void allowOtherServers() {
        failover.allowOtherServers();
    }

    /** Work that has not written is run again if its connection or its server fails. */
    public <T> CompletableFuture<T> run(Work<T> work) {
        return new Call<>(connections, failover, work).start();
    }

    public List<Connections> eachServer() {
        return connections.eachServer();
    }

    /** On one of {@link #eachServer}. */
    public <T> CompletableFuture<T> runOn(Connections server, Work<T> work) {
        return new Call<>(server, new Failover(1, requestTimeout), work).start();
    }

    public void close() {
        threads.shutdown();
        List.copyOf(inFlight).forEach(call -> call.fail(closed()));
        connections.close();
    }

    private static StoreException closed() {
        return StoreException.refused("The lock client is closed");
    }

    /** Statements to run on one connection. */
    public interface Work<T> {
        T run(Session session) throws SQLException;
    }

    /** One piece of work, through all its tries. It lives on the loop. */
    private final class Call<T> {
        private final Connections servers;
        private final Failover rules;
        private final Work<T> work;
        private final long deadline = loop.nanoTime() + requestTimeout.toNanos();
        private final CompletableFuture<T> result = new CompletableFuture<>();
        private Loop.Alarm alarm = Loop.Alarm.NONE;
        private @Nullable LockTry<T> current;
        private int tries;

        Call(Connections servers, Failover rules, Work<T> work) {
            this.servers = servers;
            this.rules = rules;
            this.work = work;
        }

        CompletableFuture<T> start() {
            inFlight.add(this);
            tryAgain();
            return result;
        }

        private void tryAgain() {
            tries++;
            long startedAt = loop.nanoTime();
            LockTry<T> sent = new LockTry<>(servers, profile, requestTimeout, work);
            current = sent;
            try {
                sent.use
                        .start(threads)
                        .whenComplete(
                                (value, failure) -> loop.execute(() -> onAnswer(sent, startedAt, value, failure)));
            } catch (RejectedExecutionException e) {
                fail(
                        threads.isShutdown()
                                ? closed()
                                : StoreException.unavailable(
                                        servers.describe() + " has left " + MAX_THREADS + " statements unanswered"));
                return;
            }
            long patience = Math.min(rules.patience(), deadline - startedAt);
            alarm = loop.schedule(Math.min(SLOW, patience), () -> {
                sent.use.suspectServer();
                alarm = loop.schedule(patience - SLOW, () -> onSilence(sent, patience));
            });
        }

        private void onAnswer(LockTry<T> sent, long startedAt, T value, @Nullable Throwable failure) {
            if (!sent.equals(current)) {
                return;
            }
            if (failure == null) {
                rules.answeredIn(loop.nanoTime() - startedAt);
                finish().complete(value);
                return;
            }
            StoreException explained = LockFailures.explain(failure, servers.describe());
            alarm.cancel();
            if (rules.triesAgain(explained, sent.hasWritten(), tries) && deadline - loop.nanoTime() > 0) {
                tryAgain();
            } else {
                fail(explained);
            }
        }

        private void onSilence(LockTry<T> sent, long waited) {
            // Given up first, so that it cannot begin to write after it was found not to have.
            sent.giveUp();
            rules.ranOutOf(waited);
            boolean timeIsUp = deadline - loop.nanoTime() <= 0;
            if (timeIsUp || sent.hasWritten()) {
                fail(StoreException.unavailable(servers.describe() + " did not answer within "
                        + (timeIsUp
                                ? Text.of(requestTimeout) + " (requestTimeout)"
                                : Text.of(Duration.ofNanos(waited)))));
            } else {
                tryAgain();
            }
        }

        void fail(StoreException failure) {
            finish().completeExceptionally(failure);
        }

        private CompletableFuture<T> finish() {
            alarm.cancel();
            if (current != null) {
                current.giveUp();
                current = null;
            }
            inFlight.remove(this);
            return result;
        }
    }
}
