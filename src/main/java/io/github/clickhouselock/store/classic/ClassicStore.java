package io.github.clickhouselock.store.classic;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.github.clickhouselock.store.Capabilities;
import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Futures;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.Loop;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.table.Table;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** The {@code classic} protocol: Meltano's lock, with its known failures closed where the table allows. */
public final class ClassicStore implements LockStore {
    public static final Capabilities CAPABILITIES = new Capabilities(
            "classic",
            "Meltano's table knows only one holder per name, and has no tokens",
            false,
            Duration.of(ClassicRow.STALE_AFTER, ChronoUnit.MICROS),
            Duration.ofSeconds(1));

    private final Loop loop;
    private final Table lockTable;
    private final ClassicTable table;
    private final String owner;

    public ClassicStore(Loop loop, Table lockTable, String owner) {
        this.loop = loop;
        this.lockTable = lockTable;
        this.owner = owner;
        table = new ClassicTable(loop, lockTable);
    }

    @Override
    public Contender contend(ClaimSpec spec) {
        return new ClassicContender(loop, table, spec, owner);
    }

    @Override
    public CompletableFuture<Optional<Adopted>> adopt(String name, String id) {
        long askedAt = loop.nanoTime();
        return table.readForRenewal(name).thenApply(view -> {
            for (ClassicRow row : view.live()) {
                ClaimInfo info = row.toInfo(view.before());
                if (info.id().equals(id) && info.state() == ClaimInfo.State.HELD) {
                    long surelyUntil = info.expiresAt() - ClassicRow.RESOLUTION;
                    long lease = MICROSECONDS.toNanos(surelyUntil - row.lockedAt());
                    ClaimSpec spec = ClaimSpec.adopted(name, id, lease);
                    return Optional.of(new Adopted(
                            new ClassicGrantedClaim(table, spec, owner, row.lockId()),
                            askedAt + MICROSECONDS.toNanos(surelyUntil - view.before()),
                            lease));
                }
            }
            return Optional.empty();
        });
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> status(String name) {
        return table.read(name).thenApply(ClassicStore::current);
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> list(Scope scope) {
        return table.scan(scope).thenApply(ClassicStore::current);
    }

    private static List<ClaimInfo> current(ClassicView view) {
        return view.entries(view.rows().stream()
                .filter(row -> row.isLiveAt(view.before()) || row.isStaleAt(view.before()))
                .toList());
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> forceRelease(String name) {
        return table.read(name)
                .thenCompose(view -> CompletableFuture.allOf(view.live().stream()
                                .map(row -> table.delete(name, row.lockId()))
                                .toArray(CompletableFuture<?>[]::new))
                        .thenApply(deleted -> view.entries(view.live())));
    }

    @Override
    public CompletableFuture<List<ClaimInfo>> reap(Scope scope) {
        return table.scan(scope)
                .thenCompose(view -> Futures.thoseThatSucceed(view.expired().stream()
                        .filter(row -> row.isStaleAt(view.before()))
                        .map(row -> table.deleteAsRead(row).thenApply(deleted -> row.toInfo(view.before())))
                        .toList()));
    }

    @Override
    public CompletableFuture<Void> check() {
        return lockTable.check().thenAccept(shape -> {});
    }

    @Override
    public void close() {
        lockTable.close();
    }
}
