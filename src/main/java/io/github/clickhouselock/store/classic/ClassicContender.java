package io.github.clickhouselock.store.classic;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.StoreException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A contender under Meltano's cycle.
 *
 * <ol>
 *   <li>Look. Delete expired rows, and wait while there is a live one.
 *   <li>Insert a new id, and settle.
 *   <li>Verify. The smallest id stays, and enters once it is alone; the others delete their rows and start again.
 * </ol>
 */
final class ClassicContender implements Contender {
    private static final long TIE_POLL = TimeUnit.MILLISECONDS.toNanos(100);
    private static final long TIE_PATIENCE = TimeUnit.SECONDS.toNanos(2);

    private final Loop loop;
    private final ClassicTable table;
    private final ClaimSpec spec;
    private final String owner;

    /** Set from before the insert until its delete is acknowledged, since a failed insert may have landed. */
    private @Nullable String lockId;

    private boolean inserted;
    private long insertedAt;
    private int attempts;
    private final Set<String> deadPredecessors = new HashSet<>();
    private final ClassicWrites writes = new ClassicWrites();

    ClassicContender(Loop loop, ClassicTable table, ClaimSpec spec, String owner) {
        this.loop = loop;
        this.table = table;
        this.spec = spec;
        this.owner = owner;
    }

    @Override
    public CompletableFuture<RoundResult> advance() {
        return inserted ? verify(requireNonNull(lockId)) : withdraw().thenCompose(withdrawn -> look());
    }

    private CompletableFuture<RoundResult> look() {
        return table.read(spec.name()).thenCompose(view -> {
            if (!view.live().isEmpty()) {
                return completedFuture(busy(view, view.live()));
            }
            if (view.rows().isEmpty()) {
                return insert();
            }
            view.rows().stream()
                    .filter(row -> row.isStaleAt(view.before()))
                    .forEach(row -> deadPredecessors.add(row.lockId()));
            return CompletableFuture.allOf(
                            view.rows().stream().map(table::deleteAsRead).toArray(CompletableFuture<?>[]::new))
                    .thenApply(deleted -> new RoundResult.Settling(List.of(), 0));
        });
    }

    private CompletableFuture<RoundResult> insert() {
        // A new id each time, so that a late delete of an earlier attempt cannot remove this one.
        String fresh = ClassicRow.lockId(spec.id() + "." + ++attempts, spec.lease(), false, owner);
        insertedAt = loop.nanoTime();
        return writes.send(() -> {
                    lockId = fresh;
                    return table.insert(spec.name(), fresh);
                })
                .thenApply(acknowledged -> {
                    inserted = true;
                    return new RoundResult.Settling(List.of(), spec.settle());
                });
    }

    private CompletableFuture<RoundResult> verify(String mine) {
        return table.read(spec.name()).thenCompose(view -> {
            long age = loop.nanoTime() - insertedAt;
            List<ClassicRow> rivals = view.live().stream()
                    .filter(row -> !row.lockId().equals(mine))
                    .toList();
            ClassicView.Decision decision = age > spec.lease() / 2 ? ClassicView.Decision.WITHDRAW : view.decide(mine);
            if (decision == ClassicView.Decision.ENTER) {
                ClaimInfo info = view.find(mine).orElseThrow().toInfo(view.before());
                return completedFuture(new RoundResult.Granted(
                        new ClassicGrantedClaim(table, spec, owner, mine),
                        info,
                        List.copyOf(deadPredecessors),
                        insertedAt));
            }
            if (decision == ClassicView.Decision.WAIT_FOR_RIVALS && age < spec.settle() + TIE_PATIENCE) {
                return completedFuture(new RoundResult.Settling(view.entries(rivals), TIE_POLL));
            }
            return withdraw().thenApply(deleted -> {
                if (rivals.isEmpty() && age > spec.lease() / 2) {
                    throw StoreException.tooSlow();
                }
                return rivals.isEmpty() ? new RoundResult.Settling(List.of(), 0) : busy(view, rivals);
            });
        });
    }

    private RoundResult busy(ClassicView view, List<ClassicRow> rows) {
        return new RoundResult.Busy(view.entries(rows), spec.retryDelay());
    }

    private CompletableFuture<Void> withdraw() {
        inserted = false;
        String mine = lockId;
        return mine == null
                ? completedFuture(null)
                : table.delete(spec.name(), mine).thenRun(() -> lockId = null);
    }

    @Override
    public CompletableFuture<Void> end(Ending ending) {
        return writes.close().thenCompose(finished -> withdraw());
    }
}
