package io.github.clickhouselock.wiring;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.connect.ServerUrl;
import io.github.clickhouselock.store.session.Server;
import io.github.clickhouselock.store.sql.TableName;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A client's servers, on connections and threads of their own, for work that must not hold up its locks. Thread-safe. */
public final class OwnServers implements AutoCloseable {
    private final Wiring wiring;
    private final Connections connections;
    private final ExecutorService threads;
    private final List<Server> servers;
    private volatile @Nullable String database;

    /** It contacts nothing. {@code job} is in the names of its threads. */
    public OwnServers(Wiring wiring, String job) {
        this.wiring = wiring;
        ClientSettings settings = wiring.settings();
        ServerUrl url = settings.url();
        connections = settings.connections(url);
        database = settings.database(url);
        threads = Executors.newCachedThreadPool(Wiring.threads(job));
        servers = connections.eachServer().stream()
                .map(server -> new Server(server, settings.requestTimeout(), threads))
                .toList();
    }

    public List<Server> all() {
        return servers;
    }

    /** They end once it is closed. */
    public Executor threads() {
        return threads;
    }

    /** Of each server that can be reached. It fails if none can. */
    public <T> Map<Server, T> answers(Function<Server, T> question) {
        Map<Server, T> answers = new LinkedHashMap<>();
        StoreException failure = null;
        for (Server server : servers) {
            try {
                answers.put(server, question.apply(server));
            } catch (StoreException e) {
                failure = e;
            }
        }
        if (answers.isEmpty()) {
            throw requireNonNull(failure);
        }
        return answers;
    }

    /** If no database was named, a server is asked once. */
    public TableName lockTable() {
        String known = database;
        if (known == null) {
            known = answers(server -> server.query("SELECT currentDatabase()", row -> row.getString(1))
                            .get(0))
                    .values()
                    .iterator()
                    .next();
            database = known;
        }
        return new TableName(known, wiring.settings().table());
    }

    /** Empty while no server has been asked for it. */
    public String knownDatabase() {
        return requireNonNullElse(database, "");
    }

    public boolean mayCreateTables() {
        return wiring.settings().createTable();
    }

    /** Whether clients of other servers take the same locks. Known once the client has used one. */
    public boolean shareLocks() {
        return wiring.protocolInUse().orElseThrow().capabilities().spansServers();
    }

    /** The exception that a user gets. */
    public RuntimeException failure(StoreException cause) {
        return wiring.answers().failure(cause);
    }

    @Override
    public void close() {
        threads.shutdown();
        connections.close();
    }
}
