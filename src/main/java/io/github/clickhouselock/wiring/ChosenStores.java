package io.github.clickhouselock.wiring;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.github.clickhouselock.store.ClaimInfo;
import io.github.clickhouselock.store.ClaimSpec;
import io.github.clickhouselock.store.Contender;
import io.github.clickhouselock.store.Ending;
import io.github.clickhouselock.store.LockStore;
import io.github.clickhouselock.store.RoundResult;
import io.github.clickhouselock.store.Scope;
import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.choice.Election;
import io.github.clickhouselock.store.choice.Verdict;
import io.github.clickhouselock.store.history.Reach;
import io.github.clickhouselock.store.table.Database;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** The stores of a client that goes by its cluster's choice. They are opened at first contact, when it is known. */
final class ChosenStores {
    private final Database database;
    private final Election election;
    private final BiFunction<StoreKind, Database, Stores> open;
    private @Nullable CompletableFuture<Chosen> chosen;

    private record Chosen(Verdict verdict, Stores stores) {}

    ChosenStores(Database database, boolean wantsKeeper, BiFunction<StoreKind, Database, Stores> open) {
        this.database = database;
        this.open = open;
        election = new Election(database, wantsKeeper);
        if (wantsKeeper) {
            database.jdbc().allowOtherServers();
        }
    }

    /** Each waits for the choice, and fails as it does. */
    Stores deferred() {
        return new Stores(
                new Locks(),
                new States(),
                () -> stores().thenCompose(
                                stores -> requireNonNull(stores.keys()).get()));
    }

    CompletableFuture<Reach> reachOfHistory() {
        return chosen().thenApply(Chosen::verdict)
                .thenApply(verdict -> verdict.isKeeper() && verdict.wasElected()
                        ? new Reach(null, election::servers)
                        : new Reach(verdict.grantor(), Reach.AS_NAMED.servers()));
    }

    private CompletableFuture<Stores> stores() {
        return chosen().thenApply(Chosen::stores);
    }

    private CompletableFuture<Chosen> chosen() {
        if (chosen == null || chosen.isCompletedExceptionally()) {
            chosen = election.verdict()
                    .thenApply(verdict -> new Chosen(
                            verdict,
                            open.apply(
                                    verdict.isKeeper() ? StoreKind.KEEPER : StoreKind.QUEUE,
                                    database.on(verdict.grantor()))));
        }
        return chosen;
    }

    private final class Locks implements LockStore {
        @Override
        public Contender contend(ClaimSpec spec) {
            CompletableFuture<Stores> known = stores();
            return (known.isDone() && !known.isCompletedExceptionally())
                    ? known.join().locks().contend(spec)
                    : new Early(spec);
        }

        @Override
        public CompletableFuture<Optional<Adopted>> adopt(String name, String id) {
            return stores().thenCompose(stores -> stores.locks().adopt(name, id));
        }

        @Override
        public CompletableFuture<List<ClaimInfo>> status(String name) {
            return stores().thenCompose(stores -> stores.locks().status(name));
        }

        @Override
        public CompletableFuture<List<ClaimInfo>> list(Scope scope) {
            return stores().thenCompose(stores -> stores.locks().list(scope));
        }

        @Override
        public CompletableFuture<List<ClaimInfo>> forceRelease(String name) {
            return stores().thenCompose(stores -> stores.locks().forceRelease(name));
        }

        @Override
        public CompletableFuture<List<ClaimInfo>> reap(Scope scope) {
            return stores().thenCompose(stores -> stores.locks().reap(scope));
        }

        @Override
        public CompletableFuture<Void> check() {
            return stores().thenCompose(stores -> stores.locks().check());
        }

        @Override
        public void close() {
            database.jdbc().close();
            if (chosen != null) {
                chosen.thenAccept(known -> known.stores().locks().close());
            }
        }
    }

    /** A contender that came before the protocol was known. */
    private final class Early implements Contender {
        private final ClaimSpec spec;
        private @Nullable Contender real;
        private boolean ended;

        Early(ClaimSpec spec) {
            this.spec = spec;
        }

        @Override
        public CompletableFuture<RoundResult> advance() {
            if (real != null) {
                return real.advance();
            }
            return stores().thenCompose(stores -> {
                if (ended) {
                    throw StoreException.refused("The claim was withdrawn");
                }
                real = stores.locks().contend(spec);
                return real.advance();
            });
        }

        @Override
        public CompletableFuture<Void> end(Ending ending) {
            ended = true;
            return real == null ? completedFuture(null) : real.end(ending);
        }

        @Override
        public void forget() {
            if (real != null) {
                real.forget();
            }
        }
    }

    private final class States implements StateStore {
        private CompletableFuture<StateStore> real() {
            return stores().thenApply(stores -> requireNonNull(stores.states()));
        }

        @Override
        public CompletableFuture<List<Entry>> list(String prefix, String after, int most) {
            return real().thenCompose(states -> states.list(prefix, after, most));
        }

        @Override
        public CompletableFuture<Optional<String>> peek(String name) {
            return real().thenCompose(states -> states.peek(name));
        }

        @Override
        public CompletableFuture<Version> read(String name, long token) {
            return real().thenCompose(states -> states.read(name, token));
        }

        @Override
        public CompletableFuture<Void> write(String name, Version version, Version found) {
            return real().thenCompose(states -> states.write(name, version, found));
        }
    }
}
