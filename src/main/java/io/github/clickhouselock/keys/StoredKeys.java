package io.github.clickhouselock.keys;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.engine.Answers;
import io.github.clickhouselock.internal.Pages;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.KeyStore;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.StoreException;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Waits for the {@link KeyStore}, which lives on the loop. Names are those of the keys' locks. */
public final class StoredKeys {
    private static final int NAME_BYTES = 1024;
    private static final int KEPT_OF_LONG_KEY = 100;
    private static final int PAGE = 10_000;

    /** Where a key stands. */
    public enum Standing {
        FREE,
        IN_PROGRESS,
        FINISHED
    }

    private final Answers answers;
    private final PolledMarks polled;
    private final Supplier<CompletableFuture<KeyStore>> store;

    public StoredKeys(Answers answers, PolledMarks polled, Supplier<CompletableFuture<KeyStore>> store) {
        this.answers = answers;
        this.polled = polled;
        this.store = store;
    }

    /** The key as it stands in its lock's name. A path may be longer than a name, and is then cut and hashed. */
    public static String fitted(String repository, String key) {
        if ((repository + ":" + key).getBytes(UTF_8).length <= NAME_BYTES) {
            return key;
        }
        int kept = key.offsetByCodePoints(0, Math.min(KEPT_OF_LONG_KEY, key.codePointCount(0, key.length())));
        return key.substring(0, kept) + "#" + Text.sha256(key);
    }

    /** In the order of their names. Pages are read as the stream advances. */
    public Stream<KeyStore.Mark> list(String prefix) {
        return Pages.of(PAGE, () -> page(prefix, ""), last -> page(prefix, last.name()));
    }

    private List<KeyStore.Mark> page(String prefix, String after) {
        return ask((locks, keys) -> keys.list(prefix, after, PAGE));
    }

    /** Asks without taking a lock. */
    public Standing look(String name) {
        return ask((locks, keys) -> look(locks, keys, name, mark -> {}));
    }

    /**
     * For a caller that will ask again, because a key that another client has just forgotten may pass for finished. With
     * {@code keepFor}, a mark that has less than half of that left is prolonged in the background.
     */
    public Standing lookInPoll(String prefix, String name, @Nullable Duration keepFor) {
        return ask((locks, keys) -> {
            Consumer<KeyStore.Mark> keep =
                    keepFor == null ? mark -> {} : polled.prolongations(keys, prefix, keepFor)::offer;
            ReadAhead ahead = polled.readAhead(prefix);
            Optional<KeyStore.Mark> known = ahead.find(name);
            known.ifPresent(keep);
            return known.isPresent()
                    ? completedFuture(Standing.FINISHED)
                    : look(locks, keys, name, keep)
                            .thenCompose(standing -> ahead.looked(keys, standing == Standing.FINISHED)
                                    .thenApply(read -> standing));
        });
    }

    private static CompletableFuture<Standing> look(
            LockStore locks, KeyStore keys, String name, Consumer<KeyStore.Mark> ifFinished) {
        return keys.find(name, 0).thenCombine(locks.status(name), (mark, claims) -> {
            if (mark.isPresent()) {
                ifFinished.accept(mark.get());
                return Standing.FINISHED;
            }
            boolean busy = claims.stream().anyMatch(claim -> claim.state() != ClaimInfo.State.STALE);
            return busy ? Standing.IN_PROGRESS : Standing.FREE;
        });
    }

    /** Exact for the holder of the key's lock, who passes its token. */
    public boolean isFinished(String name, long token) {
        return ask((locks, keys) -> keys.find(name, token)).isPresent();
    }

    /** The same two for many keys, which share their statements. */
    public List<Standing> look(List<String> names) {
        return ask((locks, keys) -> all(names.stream().map(name -> look(locks, keys, name, mark -> {}))));
    }

    public List<Boolean> areFinished(List<Map.Entry<String, Long>> namesAndTokens) {
        return ask((locks, keys) -> all(namesAndTokens.stream()
                .map(each -> keys.find(each.getKey(), each.getValue()).thenApply(Optional::isPresent))));
    }

    private static <T> CompletableFuture<List<T>> all(Stream<CompletableFuture<T>> asked) {
        List<CompletableFuture<T>> answers = asked.toList();
        return CompletableFuture.allOf(answers.toArray(CompletableFuture<?>[]::new))
                .thenApply(done -> answers.stream().map(CompletableFuture::join).toList());
    }

    /** Empty unless it is finished. Exact in the same way. */
    public Optional<Instant> expiryOf(String name, long token) {
        return ask((locks, keys) -> keys.find(name, token))
                .map(mark -> Instant.EPOCH.plus(mark.expiresAt(), ChronoUnit.MICROS));
    }

    public void reclaimIfDue(Duration retention) {
        ask((locks, keys) -> keys.reclaimIfDue(retention));
    }

    /** False if the table no longer shows the claim with this id, so that its holder may have been force-released. */
    public boolean finish(String name, Duration retention, String claimId) {
        return ask((locks, keys) -> keys.finish(name, retention)
                .whenComplete((acknowledged, failure) -> polled.changed(name))
                .thenCompose(acknowledged -> keys.find(name, 0).thenCombine(locks.status(name), (readBack, claims) -> {
                    if (readBack.isEmpty()) {
                        throw StoreException.unavailable("ClickHouse acknowledged key " + Text.quote(name)
                                + " as finished, and the next read did not return it");
                    }
                    return claims.stream().anyMatch(claim -> claim.id().equals(claimId));
                })));
    }

    /** False if it was not finished. */
    public boolean forget(String name) {
        return ask((locks, keys) -> keys.find(name, 0)
                .thenCompose(mark -> mark.isEmpty()
                        ? completedFuture(false)
                        : keys.forget(mark.get()).thenApply(forgotten -> true))
                .whenComplete((wasFinished, failure) -> polled.changed(name)));
    }

    // A mark that is prolonged meanwhile can pass for a new one, and stay.
    public void forgetAll(String prefix) {
        ask((locks, keys) -> polled.writeAll()
                .thenCompose(prolonged -> keys.forgetAll(prefix))
                .whenComplete((forgotten, failure) -> polled.dropAll()));
    }

    private <T> T ask(BiFunction<LockStore, KeyStore, CompletableFuture<T>> operation) {
        return answers.ask(locks -> store.get().thenCompose(keys -> operation.apply(locks, keys)));
    }
}
