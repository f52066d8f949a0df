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
import io.github.clickhouselock.store.session.Session;
import io.github.clickhouselock.store.sql.TableName;
import io.github.clickhouselock.store.table.Database;
import io.github.clickhouselock.store.table.ServerFacts;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The stores of a client whose protocol is not set. It is chosen at first contact, because only the server can tell. */
final class DetectedStores {
    private static final Logger LOG = LoggerFactory.getLogger(Events.LOGGER);

    private final Database database;
    private final Function<StoreKind, Stores> open;
    private @Nullable CompletableFuture<Stores> chosen;

    private DetectedStores(Database database, Function<StoreKind, Stores> open) {
        this.database = database;
        this.open = open;
    }

    static Stores of(Database database, Function<StoreKind, Stores> open) {
        DetectedStores detected = new DetectedStores(database, open);
        return new Stores(
                detected.new Locks(),
                detected.new States(),
                () -> detected.stores()
                        .thenCompose(stores -> requireNonNull(stores.keys()).get()));
    }

    private CompletableFuture<Stores> stores() {
        if (chosen == null || chosen.isCompletedExceptionally()) {
            chosen = database.jdbc().run(this::detect).thenApply(open);
        }
        return chosen;
    }

    /** It is {@code keeper} only where {@code queue} could not work. */
    private StoreKind detect(Session session) throws SQLException {
        TableName name = database.locate(session, database.lockTable());
        List<String> engine = session.query("SELECT engine " + name.catalogRow(), row -> row.getString(1));
        if (engine.isEmpty() ? ServerFacts.isCloud(session) : engine.contains("KeeperMap")) {
            LOG.info(
                    "Using protocol=keeper for {}: {}",
                    name,
                    engine.isEmpty() ? "this is ClickHouse Cloud" : "it is a keeper table");
            return StoreKind.KEEPER;
        }
        return StoreKind.QUEUE;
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
                chosen.thenAccept(stores -> stores.locks().close());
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
