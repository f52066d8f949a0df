package io.github.clickhouselock.wiring;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.internal.Text;
import io.github.clickhouselock.store.connect.Connections;
import io.github.clickhouselock.store.connect.DataSourceConnections;
import io.github.clickhouselock.store.connect.DriverConnections;
import io.github.clickhouselock.store.connect.ServerUrl;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.Executor;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Everything that a client was configured with. */
public record ClientSettings(
        @Nullable String serverUrl,
        @Nullable String username,
        @Nullable String password,
        @Nullable DataSource dataSource,
        @Nullable String database,
        String table,
        @Nullable StoreKind protocol,
        boolean createTable,
        Duration requestTimeout,
        String owner,
        @Nullable Executor executor,
        @Nullable Duration history) {
    static final String MEMORY = "memory:";

    public List<String> ddl() {
        ServerUrl url = url();
        return Stores.ddl(
                requireNonNullElse(knownProtocol(url), StoreKind.QUEUE),
                requireNonNullElse(database(url), "default"),
                table);
    }

    public boolean isInMemory() {
        return serverUrl != null && serverUrl.strip().toLowerCase(Locale.ROOT).startsWith(MEMORY);
    }

    String memoryName() {
        String name = requireNonNull(serverUrl).strip().substring(MEMORY.length());
        if (name.isBlank() || dataSource != null) {
            throw new IllegalArgumentException("serverUrl=memory: needs a name, as in memory:test, and no dataSource");
        }
        return name;
    }

    @Nullable
    ServerUrl url() {
        return serverUrl == null || serverUrl.isBlank() || isInMemory() ? null : new ServerUrl(serverUrl);
    }

    /** Null if only the server can tell. */
    @Nullable
    StoreKind knownProtocol(@Nullable ServerUrl url) {
        return (protocol == null && url != null && url.endpoints().size() > 1) ? StoreKind.KEEPER : protocol;
    }

    @Nullable
    String database(@Nullable ServerUrl url) {
        return database != null || url == null ? database : url.database();
    }

    Connections connections(@Nullable ServerUrl url) {
        if (dataSource != null) {
            if (url != null || username != null || password != null) {
                throw new IllegalArgumentException(
                        "dataSource replaces serverUrl, username and password; set it or them, not both");
            }
            return new DataSourceConnections(dataSource);
        }
        if (url == null) {
            throw new IllegalArgumentException(
                    "serverUrl is missing; set it, such as to http://localhost:8123/default, or set dataSource");
        }
        if (protocol == StoreKind.QUEUE && url.endpoints().size() > 1) {
            throw new IllegalArgumentException("serverUrl names several servers, and under protocol=queue each would"
                    + " grant the lock; name one, or use protocol=keeper");
        }
        return new DriverConnections(url, username, password, requestTimeout);
    }

    // A record's own would show the password.
    @Override
    public String toString() {
        return "the settings of " + Text.quote(table);
    }
}
