package io.github.clickhouselock.store.session;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.clickhouse.client.api.DataStreamWriter;
import com.clickhouse.client.api.insert.InsertResponse;
import com.clickhouse.client.api.insert.InsertSettings;
import com.clickhouse.client.api.query.QuerySettings;
import com.clickhouse.data.ClickHouseFormat;
import com.clickhouse.jdbc.ConnectionImpl;
import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.ErrorCodes;
import io.github.clickhouselock.store.StoreException;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.sql.DriverWire;
import io.github.clickhouselock.store.sql.Failures;
import io.github.clickhouselock.store.sql.PinnedSettings;
import io.github.clickhouselock.store.sql.RowReader;
import io.github.clickhouselock.store.sql.ServerAbilities;
import io.github.clickhouselock.store.sql.Sql;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Runs the statements of a load or a migration on one server. None has a deadline, since they take as long as they take. Instead, a
 * statement that is silent must be seen to run. A write is sent once, and a failure leaves its outcome unknown.
 */
public final class Server {

    private static final String PROGRESS = "send_progress_in_http_headers";
    private static final int USUAL_QUERY_SIZE = 50_000;
    private static final int BUFFER = 128 * 1024;
    /** No failure of the server's, and those that statements provoke. Any other may be due to a profile that has changed. */
    private static final Set<Integer> EXPECTED =
            Set.of(ErrorCodes.NONE, ErrorCodes.NO_SUCH_TABLE, ErrorCodes.THROWN_ON_PURPOSE);

    private final Connections connections;
    private final Duration patience;
    private final ExecutorService threads;
    private final Map<String, String> further;
    private final @Nullable String onlyIf;
    private volatile @Nullable ServerAbilities abilities;

    private interface Exchange<T> {
        T run(ConnectionImpl connection, String queryId) throws Exception;
    }

    /** The connection is not the JDBC driver's own, so it cannot stream. */
    public static final class ForeignConnection extends IllegalArgumentException {
        private static final long serialVersionUID = 1L;

        ForeignConnection() {
            super(
                    "This needs connections that unwrap to the ClickHouse JDBC driver's own, and the dataSource's do not; use serverUrl");
        }
    }

    public Server(Connections connections, Duration patience, ExecutorService threads) {
        this(connections, patience, threads, Map.of(), null);
    }

    private Server(
            Connections connections,
            Duration patience,
            ExecutorService threads,
            Map<String, String> further,
            @Nullable String onlyIf) {
        this.further = further;
        this.onlyIf = onlyIf;
        this.connections = connections;
        this.patience = patience;
        this.threads = threads;
    }

    /**
     * The same server, whose statements also have these settings.
     *
     * @param condition must be true on the server that gets a user's SQL, which itself takes none
     */
    public Server with(Map<String, String> settings, @Nullable String condition) {
        Server view = new Server(connections, patience, threads, abilities().differing(settings), condition);
        view.abilities = abilities;
        return view;
    }

    /** The server is asked once, and again after a statement has failed. */
    public ServerAbilities abilities() {
        ServerAbilities known = abilities;
        if (known == null) {
            known = ServerAbilities.of(
                    query(ServerAbilities.QUERY, null, PinnedSettings.ALWAYS, ServerAbilities.Row::read));
            abilities = known;
        }
        return known;
    }

    /** Whether it overrides this setting even in a user's own SQL. */
    public static boolean pins(String setting) {
        return PinnedSettings.FOR_USERS_SQL.containsKey(setting) || setting.equals(PROGRESS);
    }

    public String describe() {
        return connections.describe();
    }

    public <T> List<T> query(String sql, RowReader<T> reader) {
        return query(sql, null, forOwnSql(Map.of()), reader);
    }

    /** For a query that has a user's SQL in it. */
    public <T> List<T> queryIn(String database, String sql, Map<String, String> settings, RowReader<T> reader) {
        return query(sql, database, forUsersSql(settings), reader);
    }

    private <T> List<T> query(
            String sql, @Nullable String database, Map<String, String> settings, RowReader<T> reader) {
        Exchange<List<T>> read = (connection, id) ->
                wire(connection, id, sql, database, settings).read(sql, reader);
        try {
            return call(read, this::isRunning);
        } catch (StoreException e) {
            if (e.code() != 0 || !e.retryable() || e.getCause() == null) {
                throw e;
            }
            // A proxy may have closed the idle connection, and a read does no harm twice.
            return call(read, this::isRunning);
        }
    }

    public void execute(String sql) {
        execute(sql, Map.of());
    }

    public void execute(String sql, Map<String, String> own) {
        send(sql, null, forOwnSql(own), this::isRunning);
    }

    /** For a statement that may wait for others, and that nobody need wait for beyond {@code requestTimeout}. */
    public void executeBriefly(String sql, Map<String, String> own) {
        send(sql, null, forOwnSql(own), id -> false);
    }

    /** For a user's SQL, whose tables may have no database. */
    public void executeIn(String database, String sql, Map<String, String> settings) {
        send(sql, database, forUsersSql(settings), this::isRunning);
    }

    private void send(String sql, @Nullable String database, Map<String, String> settings, Predicate<String> isAlive) {
        call(
                (connection, id) -> {
                    wire(connection, id, sql, database, settings).send(sql);
                    return true;
                },
                isAlive);
    }

    /**
     * Sends {@code INSERT INTO} with this rest, and then the data. {@code movesOn} says whether it has since the last call.
     * The database is for the names in the table's views.
     */
    public void insert(
            String database,
            String rest,
            Map<String, String> settings,
            DataStreamWriter data,
            BooleanSupplier movesOn) {
        Map<String, String> all = fitted(rest, forUsersSql(settings));
        AtomicBoolean started = new AtomicBoolean();
        AtomicReference<@Nullable RuntimeException> ownFailure = new AtomicReference<>();
        DataStreamWriter once = socket -> {
            if (started.getAndSet(true)) {
                throw new IOException("The driver tried to send an upload again");
            }
            try {
                OutputStream out = new BufferedOutputStream(socket, BUFFER);
                out.write(("\n" + rest + "\n").getBytes(UTF_8));
                data.onOutput(out);
                out.flush();
            } catch (RuntimeException e) {
                ownFailure.set(e);
                throw new IOException(e);
            }
            socket.close();
        };
        try {
            call(
                    (connection, id) -> {
                        InsertSettings request = new InsertSettings()
                                .setQueryId(id)
                                .setDatabase(database)
                                .compressClientRequest(false);
                        request.setNetworkTimeout(0, ChronoUnit.MILLIS);
                        all.forEach(request::serverSetting);
                        // The driver would put the statement in the URL, which proxies limit. This comments its own
                        // rest out.
                        try (InsertResponse response = connection
                                .getClient()
                                .insert("--", once, ClickHouseFormat.CSV, request)
                                .get()) {
                            DriverWire.requireAnswerTo(id, response.getResponseHeaders());
                        }
                        return true;
                    },
                    id -> movesOn.getAsBoolean() || isRunning(id));
        } catch (StoreException e) {
            throw requireNonNullElse(ownFailure.get(), e);
        }
    }

    private static DriverWire wire(
            ConnectionImpl connection,
            String queryId,
            String sql,
            @Nullable String database,
            Map<String, String> settings) {
        QuerySettings request = new QuerySettings().setQueryId(queryId);
        request.setNetworkTimeout(0, ChronoUnit.MILLIS);
        fitted(sql, settings).forEach(request::serverSetting);
        if (database != null) {
            request.setDatabase(database);
        }
        return new DriverWire(connection, request);
    }

    private Map<String, String> forOwnSql(Map<String, String> own) {
        Map<String, String> all = abilities().allowed(PinnedSettings.WHERE_FREE);
        all.putAll(abilities().differing(PinnedSettings.FOR_MEANING));
        all.putAll(further);
        all.putAll(own);
        all.putAll(PinnedSettings.ALWAYS);
        return all;
    }

    private Map<String, String> forUsersSql(Map<String, String> own) {
        Map<String, String> all = new HashMap<>(further);
        all.putAll(own);
        if (onlyIf != null) {
            // Only the server on which the condition was true has this session.
            Map<String, String> session = Map.of("session_id", UUID.randomUUID().toString());
            query("SELECT " + onlyIf, null, forOwnSql(session), row -> true);
            all.putAll(session);
            all.put("session_check", "1");
        }
        all.putAll(PinnedSettings.FOR_USERS_SQL);
        return all;
    }

    private static Map<String, String> fitted(String sql, Map<String, String> settings) {
        Map<String, String> all = new HashMap<>(settings);
        all.put(PROGRESS, "0");
        if (sql.startsWith("SELECT")) {
            // A read-only user may not change it.
            all.remove("async_insert");
        }
        if (sql.length() > USUAL_QUERY_SIZE) {
            all.putIfAbsent("max_query_size", Long.toString(4L * sql.length()));
            all.putIfAbsent("max_ast_elements", Integer.toString(sql.length()));
            all.putIfAbsent("max_parser_backtracks", "0");
            all.putIfAbsent("max_expanded_ast_elements", Long.toString(100L * sql.length()));
        }
        return all;
    }

    private boolean isRunning(String queryId) {
        String sql = "SELECT 1 FROM system.processes WHERE query_id = " + Sql.literal(queryId);
        return !call(
                        (connection, id) -> wire(connection, id, sql, null, PinnedSettings.ALWAYS)
                                .read(sql, row -> true),
                        id -> false)
                .isEmpty();
    }

    private <T> T call(Exchange<T> exchange, Predicate<String> isAlive) {
        String id = UUID.randomUUID().toString();
        ConnectionUse<T> use = new ConnectionUse<>(connections, connection -> {
            if (!connection.isWrapperFor(ConnectionImpl.class)) {
                throw new ForeignConnection();
            }
            return exchange.run(connection.unwrap(ConnectionImpl.class), id);
        });
        Future<T> answer;
        try {
            answer = use.start(threads);
        } catch (RejectedExecutionException e) {
            throw StoreException.refused("The loader is closed");
        }
        try {
            // One more wait after the first silence, because the reply may just have left.
            for (boolean alive = true; ; alive = isAlive.test(id)) {
                try {
                    return answer.get(
                            alive ? patience.toMillis() : Math.min(patience.toMillis(), 1000), TimeUnit.MILLISECONDS);
                } catch (TimeoutException silent) {
                    if (!alive) {
                        throw StoreException.unavailable(describe() + " did not answer within " + Text.of(patience)
                                + " (requestTimeout), and is not running the statement");
                    }
                }
            }
        } catch (ExecutionException e) {
            if (e.getCause() instanceof ForeignConnection foreign) {
                throw foreign;
            }
            if (!EXPECTED.contains(Failures.code(e))) {
                abilities = null;
            }
            throw Failures.explain(requireNonNull(e.getCause()), describe(), code -> switch (code) {
                case ErrorCodes.NO_SUCH_DATABASE -> "has no such database: create it, or correct the name";
                case ErrorCodes.SETTING_FORBIDDEN ->
                    "forbids a setting that this statement needs: remove that constraint from the user's profile";
                default -> null;
            });
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            throw StoreException.unavailable("The statement was interrupted");
        } finally {
            use.hangUp();
        }
    }
}
