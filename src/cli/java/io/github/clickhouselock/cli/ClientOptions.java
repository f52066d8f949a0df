package io.github.clickhouselock.cli;

import static java.util.Objects.requireNonNullElse;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockClientBuilder;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.internal.Defaults;
import io.github.clickhouselock.internal.Text;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;
import picocli.CommandLine.ScopeType;

/** Where the locks are. Each option falls back on an environment variable. */
final class ClientOptions {
    @Option(
            names = "--url",
            scope = ScopeType.INHERIT,
            description = "The server and database, such as http://localhost:8123/etl [CLICKHOUSE_URL].")
    @Nullable
    String url;

    @Option(
            names = "--user",
            scope = ScopeType.INHERIT,
            description = "The user [CLICKHOUSE_USER]. The password is CLICKHOUSE_PASSWORD.")
    @Nullable
    String user;

    @Option(
            names = "--table",
            scope = ScopeType.INHERIT,
            description = "The lock table; camel_lock by default [CLICKHOUSE_LOCK_TABLE].")
    @Nullable
    String table;

    @Option(
            names = "--protocol",
            scope = ScopeType.INHERIT,
            description = "queue, keeper or classic [CLICKHOUSE_LOCK_PROTOCOL].")
    @Nullable
    String protocol;

    @Option(names = "--no-create-table", scope = ScopeType.INHERIT, description = "Fail if a table is missing.")
    boolean noCreateTable;

    /** For a command that talks to the server. */
    LockClientBuilder server() {
        if (setting(url, "CLICKHOUSE_URL") == null) {
            throw new IllegalArgumentException(
                    "No server is named. Set CLICKHOUSE_URL or --url, such as to http://localhost:8123/default");
        }
        return builder();
    }

    LockClientBuilder builder() {
        // The builder's user and password replace the URL's, so the environment's must yield to a typed URL here.
        UrlLogin typed = UrlLogin.of(requireNonNullElse(url, ""));
        String typedUser = user == null || user.isBlank() ? null : user.strip();
        return LockClient.builder()
                .serverUrl(setting(url, "CLICKHOUSE_URL"))
                .username(typed.user() != null ? typedUser : setting(user, "CLICKHOUSE_USER"))
                .password(typed.hasPasswordFor(typedUser) ? null : variable("CLICKHOUSE_PASSWORD"))
                .table(requireNonNullElse(setting(table, "CLICKHOUSE_LOCK_TABLE"), Defaults.TABLE))
                .protocol(protocol(setting(protocol, "CLICKHOUSE_LOCK_PROTOCOL")))
                .createTable(!noCreateTable);
    }

    /** Stripped, because a file of variables may have been saved with Windows line ends. */
    static @Nullable String setting(@Nullable String option, String variable) {
        String value = option != null ? option : variable(variable);
        return value == null || value.isBlank() ? null : value.strip();
    }

    private static @Nullable String variable(String name) {
        String value = System.getenv(name);
        if (value == null || value.isEmpty()) {
            return null;
        }
        Encoding.complaint(name, value).ifPresent(complaint -> {
            throw new IllegalArgumentException(complaint);
        });
        return value;
    }

    static @Nullable Protocol protocol(@Nullable String name) {
        return name == null
                ? null
                : Stream.of(Protocol.values())
                        .filter(known -> known.name().equalsIgnoreCase(name))
                        .findFirst()
                        .orElseThrow(() -> new IllegalArgumentException(
                                "The protocol " + Text.quote(name) + " is unknown; use queue, keeper or classic"));
    }
}
