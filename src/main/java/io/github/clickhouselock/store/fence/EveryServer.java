package io.github.clickhouselock.store.fence;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.session.Jdbc;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Does one job of the fence on every server that this client knows, and decides which failures only earn a warning. */
final class EveryServer {
    private static final Logger LOG = LoggerFactory.getLogger(GuardedStatements.class);
    private static final long OTHER_SERVERS_PATIENCE = TimeUnit.SECONDS.toNanos(1);
    private static final long OUTAGE_LASTS = TimeUnit.SECONDS.toNanos(5);

    private final Loop loop;
    private final Jdbc jdbc;
    private final String subject;
    private final BiConsumer<String, StoreException> onDenial;
    private final Map<Connections, Long> failedAt = new HashMap<>();

    /**
     * @param subject what the job looks for
     * @param onDenial gets the lock's name when this user may not look, and throws unless the job can do without
     */
    EveryServer(Loop loop, Jdbc jdbc, String subject, BiConsumer<String, StoreException> onDenial) {
        this.loop = loop;
        this.jdbc = jdbc;
        this.subject = subject;
        this.onDenial = onDenial;
    }

    /** Looks, acts on what it found, and returns the findings of the servers that answered. */
    <T> CompletableFuture<List<T>> visit(
            String name, Jdbc.Work<T> look, BiFunction<Connections, T, CompletableFuture<Void>> act) {
        return visit(jdbc.eachServer(), name, look, act);
    }

    /** For a job that is frequent, and so must not wait for a silent server each time. */
    <T> CompletableFuture<List<T>> visitThoseUp(
            String name, Jdbc.Work<T> look, BiFunction<Connections, T, CompletableFuture<Void>> act) {
        List<Connections> up = jdbc.eachServer().stream()
                .filter(server -> !hasJustFailed(server))
                .toList();
        return visit(up.isEmpty() ? jdbc.eachServer() : up, name, look, act);
    }

    private <T> CompletableFuture<List<T>> visit(
            List<Connections> servers,
            String name,
            Jdbc.Work<T> look,
            BiFunction<Connections, T, CompletableFuture<Void>> act) {
        boolean several = jdbc.eachServer().size() > 1;
        List<T> findings = new ArrayList<>();
        List<CompletableFuture<Boolean>> reached = new ArrayList<>();
        for (Connections server : servers) {
            CompletableFuture<T> firstLook = jdbc.runOn(server, look).copy();
            if (several) {
                Loop.Alarm patience = loop.schedule(
                        OTHER_SERVERS_PATIENCE,
                        () -> firstLook.completeExceptionally(StoreException.unavailable("It did not answer in time")));
                firstLook.whenComplete((found, failure) -> patience.cancel());
            }
            reached.add(firstLook
                    .thenCompose(found -> {
                        findings.add(found);
                        return act.apply(server, found);
                    })
                    .handle((done, failure) -> {
                        if (failure != null && !firstLook.isCompletedExceptionally()) {
                            throw StoreException.of(failure);
                        }
                        return failure == null || excuse(server, name, StoreException.of(failure), several);
                    }));
        }
        return CompletableFuture.allOf(reached.toArray(CompletableFuture<?>[]::new))
                .thenApply(all -> {
                    if (reached.stream().noneMatch(CompletableFuture::join)) {
                        throw StoreException.unavailable(
                                "No server answered when asked for the " + subject + "s of the lock's earlier holders");
                    }
                    return findings;
                });
    }

    /** Judges a look that failed. False if the server cannot be reached, and is one of several. */
    private boolean excuse(Connections server, String name, StoreException failure, boolean oneOfSeveral) {
        if (FenceGrants.isDenial(failure.code())) {
            onDenial.accept(name, failure);
            return true;
        }
        if (!oneOfSeveral) {
            throw failure;
        }
        if (!hasJustFailed(server)) {
            failedAt.put(server, loop.nanoTime());
            LOG.warn(
                    "A {} of an earlier holder of lock {} may still be running on {}: {}",
                    subject,
                    Text.quote(name),
                    server.describe(),
                    failure.getMessage());
        }
        return false;
    }

    private boolean hasJustFailed(Connections server) {
        Long at = failedAt.get(server);
        return at != null && loop.nanoTime() - at < OUTAGE_LASTS;
    }
}
