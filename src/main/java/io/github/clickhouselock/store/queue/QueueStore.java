package io.github.clickhouselock.store.queue;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.Capabilities;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.queue.QueueTable.Lane;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The {@code queue} protocol: first come, first served on one server, by inserts and reads alone. */
public final class QueueStore implements LockStore {
    public static final Capabilities CAPABILITIES = Capabilities.complete("queue", false);

    private static final int ADOPTION_READS = 20;
    private static final long ADOPTION_PAUSE = TimeUnit.MILLISECONDS.toNanos(25);

    private final Loop loop;
    private final QueueTable table;
    private final Slots slots;
    private final String owner;

    public QueueStore(Loop loop, QueueTable table, String clientId, String owner) {
        this.loop = loop;
        this.table = table;
        this.owner = owner;
        slots = new Slots(loop, clientId);
    }

    @Override
    public Contender contend(ClaimSpec spec) {
        return new QueueContender(loop, table, slots, spec, owner);
    }

    @Override
    public CompletableFuture<Optional<Adopted>> adopt(String name, String id) {
        return adopt(name, id, ADOPTION_READS);
    }

    private CompletableFuture<Optional<Adopted>> adopt(String name, String id, int readsLeft) {
        long askedAt = loop.nanoTime();
        return table.read(name, Lane.RENEWAL).thenCompose(seen -> {
            Row hold = seen.rows()
                    .filter(row -> row.id().equals(id) && row.isClaim() && row.blocksAt(seen.now()))
                    .findFirst()
                    .orElse(null);
            if (hold == null || hold.landedLate()) {
                return completedFuture(Optional.empty());
            }
            if (QueueRules.admits(hold, QueueRules.undecided(hold, seen))) {
                return completedFuture(Optional.of(new Adopted(
                        QueueGrantedClaim.adopted(table, slots, hold),
                        askedAt + MICROSECONDS.toNanos(hold.expiresAt() - seen.now()),
                        MICROSECONDS.toNanos(hold.lease()))));
            }
            if (readsLeft == 1) {
                throw StoreException.unavailable("Another claim on lock " + Text.quote(name)
                        + " may have succeeded this hold; try again when it has settled");
            }
            return loop.after(ADOPTION_PAUSE).thenCompose(paused -> adopt(name, id, readsLeft - 1));
        });
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> status(String name) {
        return table.read(name, Lane.ORDINARY).thenApply(QueueStore::current);
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> list(Scope scope) {
        return table.scan(scope)
                .thenApply(names ->
                        names.stream().flatMap(seen -> current(seen).stream()).toList());
    }

    private static List<ClaimInfo> current(Snapshot seen) {
        long now = seen.now();
        return seen.entries(seen.rows()
                .filter(row -> row.blocksAt(now) || row.waitsAt(now) || row.isStaleAt(now))
                .toList());
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> forceRelease(String name) {
        return table.read(name, Lane.ORDINARY).thenCompose(seen -> {
            List<Row> live = seen.rows().filter(row -> row.blocksAt(seen.now())).toList();
            if (live.isEmpty()) {
                return completedFuture(List.of());
            }
            List<Row> tombstones = live.stream()
                    .map(row -> row.endedAs(
                            row.isClaim() ? Row.State.FORCED : Row.State.RELEASED,
                            Row.State.FORCED.versionIn(row.seq())))
                    .toList();
            return table.append(tombstones, Lane.ORDINARY).thenApply(written -> seen.entries(live));
        });
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> reap(Scope scope) {
        // The time comes first: taken with the rows, it could be late enough to make a timely renewal look expired.
        return table.serverTime()
                .thenCompose(before -> table.scan(scope).thenCompose(names -> {
                    List<CompletableFuture<ClaimInfo>> marks = names.stream()
                            .flatMap(Snapshot::rows)
                            .filter(row -> row.isStaleAt(before))
                            .map(row -> markReaped(row).thenApply(written -> row.toInfo(before)))
                            .toList();
                    return Futures.thoseThatSucceed(marks);
                }));
    }

    private CompletableFuture<Void> markReaped(Row row) {
        return table.append(
                List.of(row.endedAs(Row.State.REAPED, Row.State.REAPED.versionIn(row.seq()))), Lane.ORDINARY);
    }

    @Override
    public CompletableFuture<Void> check() {
        return table.check();
    }

    @Override
    public void close() {
        slots.close();
        table.close();
    }
}
