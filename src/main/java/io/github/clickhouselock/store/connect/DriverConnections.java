package io.github.clickhouselock.store.connect;

import com.clickhouse.jdbc.Driver;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Our own connections. They stay with one server until it is slow or fails, then move to the next. */
public final class DriverConnections implements Connections {
    private static final Logger LOG = LoggerFactory.getLogger(DriverConnections.class);

    private final List<String> endpoints;
    /** The driver takes the last segment of a path for a database, which our statements do not depend on. */
    private final String path;

    private final Properties properties = new Properties();
    private final Map<Connection, Integer> endpointOf = new ConcurrentHashMap<>();
    /** In the driver's pool, a retry would meet a second socket that a proxy has closed; see {@code SharedResourcesTest}. */
    private final Deque<Connection> idle = new ConcurrentLinkedDeque<>();

    private final AtomicInteger current = new AtomicInteger();
    private final List<Connections> singles = new ArrayList<>();
    private volatile boolean closed;

    private DriverConnections(String endpoint, String path, Properties shared) {
        this.path = path;
        endpoints = List.of(endpoint);
        properties.putAll(shared);
    }

    public DriverConnections(
            ServerUrl url, @Nullable String username, @Nullable String password, Duration requestTimeout) {
        endpoints = url.endpoints();
        path = url.pathPrefix().isEmpty() ? "/" : url.pathPrefix() + "/default";
        // The caller's deadline comes first; these only free the thread afterwards.
        String timeout = Long.toString(requestTimeout.toMillis() + 500);
        properties.putAll(Map.of("user", "default", "password", "", "compress", "false"));
        properties.putAll(Map.of("connection_timeout", timeout, "socket_timeout", timeout));
        // Under ClickHouse's shortest default keep-alive, so that an idle socket is not reused after it was closed.
        properties.put("http_keep_alive_timeout", "2500");
        properties.putAll(url.properties());
        // The driver would resend an insert whose outcome is unknown.
        properties.putAll(Map.of("retry", "0", "client_retry_on_failures", "None"));
        if (username != null) {
            properties.put("user", username);
        }
        if (password != null) {
            properties.put("password", password);
        }
        if (endpoints.size() > 1) {
            endpoints.forEach(endpoint -> singles.add(new DriverConnections(endpoint, path, properties)));
        }
    }

    @Override
    public List<Connections> eachServer() {
        return singles.isEmpty() ? List.of(this) : singles;
    }

    @Override
    public Connection take() throws SQLException {
        int endpoint = current.get();
        for (Connection reused = idle.poll(); reused != null; reused = idle.poll()) {
            if (Objects.equals(endpointOf.get(reused), endpoint)) {
                return reused;
            }
            discard(reused);
        }
        Connection opened = new Driver().connect("jdbc:clickhouse:" + endpoints.get(endpoint) + path, properties);
        endpointOf.put(opened, endpoint);
        return opened;
    }

    @Override
    public void giveBack(Connection connection) {
        idle.push(connection);
        if (closed) {
            close();
        }
    }

    @Override
    public void suspect(Connection connection) {
        Integer endpoint = endpointOf.get(connection);
        if (endpoint != null) {
            current.compareAndSet(endpoint, (endpoint + 1) % endpoints.size());
        }
    }

    @Override
    public void close() {
        closed = true;
        singles.forEach(Connections::close);
        discardIdle();
    }

    @Override
    public void discardIdle() {
        for (Connection connection = idle.poll(); connection != null; connection = idle.poll()) {
            discard(connection);
        }
    }

    @Override
    public void discard(Connection connection) {
        endpointOf.remove(connection);
        try {
            connection.close();
        } catch (SQLException e) {
            LOG.debug("Could not close a connection", e);
        }
    }

    @Override
    public String describe() {
        return "ClickHouse at " + String.join(", ", endpoints);
    }
}
