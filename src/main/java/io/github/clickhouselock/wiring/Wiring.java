package io.github.clickhouselock.wiring;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.engine.Answers;
import io.github.clickhouselock.engine.EventLoop;
import io.github.clickhouselock.engine.LockEngine;
import io.github.clickhouselock.events.CallbackThreads;
import io.github.clickhouselock.events.Events;
import io.github.clickhouselock.history.History;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.keys.PolledMarks;
import io.github.clickhouselock.keys.StoredKeys;
import io.github.clickhouselock.store.HistoryStore;
import io.github.clickhouselock.store.StateStore;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.ServerUrl;
import io.github.clickhouselock.store.history.JdbcHistory;
import io.github.clickhouselock.store.history.Reach;
import io.github.clickhouselock.store.memory.MemoryDatabase;
import io.github.clickhouselock.store.session.Jdbc;
import io.github.clickhouselock.store.table.Database;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client's parts, put together without contacting ClickHouse. */
public final class Wiring {
    private static final Logger LOG = LoggerFactory.getLogger(Events.LOGGER);

    private final ClientSettings settings;
    private final String clientId = HexFormat.of().toHexDigits(new SecureRandom().nextLong());
    private final AtomicLong requests = new AtomicLong();
    private final EventLoop loop = new EventLoop(threads("loop"));
    private final PolledMarks polledMarks = new PolledMarks(loop);
    private final @Nullable ServerUrl url;
    private final StoreKind assumed;
    private final Stores stores;
    private final LockEngine engine;
    private final Answers answers;
    private final CallbackThreads callbacks;
    private final History history;
    private final Events events;
    private volatile @Nullable StoreKind inUse;

    /** {@code publicFailure} makes the exception that a caller gets when ClickHouse fails. */
    public Wiring(
            ClientSettings settings,
            List<Events.Listener> listeners,
            Function<StoreException, RuntimeException> publicFailure) {
        this.settings = settings;
        url = settings.url();
        StoreKind known = settings.knownProtocol(url);
        // Both protocols that can be detected take the same requests.
        assumed = requireNonNullElse(known, StoreKind.QUEUE);
        HistoryStore pastHolds;
        if (settings.isInMemory()) {
            MemoryDatabase memory = memory(settings);
            inUse = assumed;
            stores = Stores.inMemory(assumed, loop, memory, clientId, settings.owner());
            pastHolds = memory.history();
        } else {
            Database tables = tables("sql");
            inUse = known;
            BiFunction<StoreKind, Database, Stores> open = (protocol, database) -> {
                inUse = protocol;
                return Stores.open(protocol, loop, database, clientId, settings.owner());
            };
            if (known == null || known == StoreKind.KEEPER) {
                ChosenStores chosen = new ChosenStores(tables, known != null, open);
                stores = chosen.deferred();
                pastHolds = new JdbcHistory(tables("history"), chosen::reachOfHistory);
            } else {
                stores = open.apply(known, tables);
                pastHolds = new JdbcHistory(tables("history"), () -> CompletableFuture.completedFuture(Reach.AS_NAMED));
            }
        }
        engine = new LockEngine(loop, stores.locks());
        answers = new Answers(engine, publicFailure);
        callbacks = new CallbackThreads(settings.executor(), threads("work"));
        history = new History(loop, pastHolds, settings.history(), clientId, settings.owner());
        events = new Events(listeners, callbacks, history, settings.owner());
    }

    private static MemoryDatabase memory(ClientSettings settings) {
        String name = settings.memoryName();
        LOG.warn(
                "serverUrl={} keeps locks in this JVM, and excludes no other process. It is for tests",
                Text.quote(ClientSettings.MEMORY + name));
        return MemoryDatabase.of(name, settings.database(), settings.table());
    }

    private Database tables(String job) {
        Jdbc jdbc = new Jdbc(loop, settings.connections(url), settings.requestTimeout(), threads(job));
        return new Database(
                jdbc, settings.database(url), settings.table(), settings.createTable(), Stores.LOCK_SCHEMAS);
    }

    static ThreadFactory threads(String job) {
        AtomicInteger count = new AtomicInteger();
        ClassLoader loader = Thread.currentThread().getContextClassLoader();
        return task -> {
            // It inherits no thread-locals, such as the logging context of the caller who happened to start it.
            Thread thread = new Thread(null, task, "clickhouse-lock-" + job + "-" + count.incrementAndGet(), 0, false);
            thread.setDaemon(true);
            thread.setContextClassLoader(loader);
            return thread;
        };
    }

    public ClientSettings settings() {
        return settings;
    }

    public Answers answers() {
        return answers;
    }

    public LockEngine engine() {
        return engine;
    }

    public Events events() {
        return events;
    }

    public History history() {
        return history;
    }

    public Executor callbacks() {
        return callbacks;
    }

    /** The protocol whose rules requests are checked against. */
    public StoreKind protocol() {
        return assumed;
    }

    /** Empty until a protocol that was not set has been detected. */
    public Optional<StoreKind> protocolInUse() {
        return Optional.ofNullable(inUse);
    }

    public String newRequestId() {
        return clientId + "-" + requests.incrementAndGet();
    }

    public StateStore states() {
        return supported(stores.states(), "Stored state");
    }

    public StoredKeys keys() {
        return new StoredKeys(answers, polledMarks, supported(stores.keys(), "Finished keys"));
    }

    private <T> T supported(@Nullable T store, String feature) {
        if (store == null) {
            throw new UnsupportedOperationException(assumed.capabilities().refusal(feature));
        }
        return store;
    }

    public void close() {
        polledMarks.close();
        engine.close().join();
        history.close();
        callbacks.retire();
        loop.retire();
    }
}
