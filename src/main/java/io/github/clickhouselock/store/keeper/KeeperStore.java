package io.github.clickhouselock.store.keeper;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.github.clickhouselock.store.Capabilities;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.Throttle;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** The {@code keeper} protocol: first come, first served across servers, by compare-and-set on {@code KeeperMap}. */
public final class KeeperStore implements LockStore {
    public static final Capabilities CAPABILITIES = Capabilities.complete("keeper", true);

    private static final int STATEMENTS_AT_ONCE = 8;

    private final Loop loop;
    private final KeeperTable table;
    private final String owner;
    private final List<BucketEditor> editors;

    public KeeperStore(Loop loop, KeeperTable table, String owner) {
        this.loop = loop;
        this.table = table;
        this.owner = owner;
        Throttle throttle = new Throttle(loop, STATEMENTS_AT_ONCE);
        EditRounds rounds = new EditRounds(loop);
        Supplier<JointUpdates> lane = () -> new JointUpdates(loop, table, new Throttle(loop, STATEMENTS_AT_ONCE));
        BucketEditor.Lanes lanes = new BucketEditor.Lanes(lane.get(), lane.get(), lane.get());
        editors = IntStream.range(0, Bucket.COUNT)
                .mapToObj(number -> new BucketEditor(loop, table, rounds, lanes, throttle, number))
                .toList();
    }

    private BucketEditor editor(String name) {
        return editors.get(Bucket.of(name));
    }

    @Override
    public Contender contend(ClaimSpec spec) {
        return new KeeperContender(loop, editor(spec.name()), spec, owner);
    }

    @Override
    public CompletableFuture<Optional<Adopted>> adopt(String name, String id) {
        long askedAt = loop.nanoTime();
        return table.read(Bucket.of(name))
                .thenApply(found -> found.flatMap(bucket -> bucket.holder(id)
                        .filter(item -> item.name().equals(name) && item.expiresAt() > bucket.now())
                        .map(item -> {
                            long lease = MICROSECONDS.toNanos(item.lease());
                            return new Adopted(
                                    new KeeperGrantedClaim(editor(name), item, List.of(), List.of()),
                                    askedAt + MICROSECONDS.toNanos(item.expiresAt() - bucket.now()),
                                    lease);
                        })));
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> status(String name) {
        return entries(Bucket.of(name), name::equals);
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> list(Scope scope) {
        CompletableFuture<List<ClaimInfo>> all = completedFuture(List.of());
        for (int bucket = 0; bucket < Bucket.COUNT; bucket++) {
            all = all.thenCombine(
                    entries(bucket, scope::covers),
                    (some, more) -> Stream.concat(some.stream(), more.stream()).toList());
        }
        return all;
    }

    private CompletableFuture<List<ClaimInfo>> entries(int bucket, Predicate<String> names) {
        return table.read(bucket)
                .thenApply(found -> found.stream()
                        .flatMap(row -> new BucketDraft(row).current())
                        .filter(item -> names.test(item.name()))
                        .map(BucketClaim::toInfo)
                        .toList());
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> forceRelease(String name) {
        return status(name).thenCompose(claims -> {
            List<ClaimInfo> holders = claims.stream()
                    .filter(claim -> claim.state() == ClaimInfo.State.HELD || claim.state() == ClaimInfo.State.COOLING)
                    .toList();
            Set<String> ids = holders.stream().map(ClaimInfo::id).collect(Collectors.toSet());
            return editor(name)
                    .edit(draft -> {
                        draft.force(ids);
                        return holders;
                    })
                    .thenApply(BucketEditor.Edited::result);
        });
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> reap(Scope scope) {
        return list(scope)
                .thenCompose(claims -> Futures.thoseThatSucceed(claims.stream()
                        .filter(claim -> claim.state() == ClaimInfo.State.STALE)
                        .map(claim -> editor(claim.name()))
                        .distinct()
                        .map(editor -> reap(editor, scope))
                        .toList()))
                .thenApply(buckets -> buckets.stream().flatMap(List::stream).toList());
    }

    // What any try found is reported, since a try of unknown outcome may have marked it. Twice is better than never.
    private CompletableFuture<List<ClaimInfo>> reap(BucketEditor editor, Scope scope) {
        Map<String, ClaimInfo> found = new LinkedHashMap<>();
        return editor.edit(draft -> {
                    draft.reap(scope).forEach(item -> found.put(item.id(), item.toInfo()));
                    return found;
                })
                .thenApply(edited -> List.copyOf(found.values()));
    }

    @Override
    public CompletableFuture<Void> check() {
        return table.check();
    }

    @Override
    public void close() {
        table.close();
    }
}
