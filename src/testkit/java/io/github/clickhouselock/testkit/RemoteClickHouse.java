package io.github.clickhouselock.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URL;
import java.net.URLDecoder;
import java.util.Objects;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A server that someone else runs. Closing drops the databases created through this object, and no others. */
final class RemoteClickHouse implements ClickHouseServer {
    private static final Pattern URL = Pattern.compile(
            "(?<scheme>https?://)(?:(?<user>[^:/]*)(?::(?<password>[^/]*))?@)?(?<address>(?:[^@/?:]+|\\[[^/]+])(?::\\d+)?)(?:/[^@]*)?");

    private final HttpSql http;
    private final Queue<String> databases = new ConcurrentLinkedQueue<>();
    private final Runnable stop;

    RemoteClickHouse(HttpSql http, Runnable stop) {
        this.http = http;
        this.stop = stop;
    }

    static RemoteClickHouse at(String url) {
        Matcher parts = URL.matcher(url);
        if (!parts.matches()) {
            // The value is left out because it may hold a password.
            throw new IllegalArgumentException(
                    "CLICKHOUSE_URL must read http(s)://[user:pass@]host:port[/db], with user and pass percent-encoded");
        }
        var http = new HttpSql(
                parts.group("scheme") + parts.group("address"),
                decode(Objects.requireNonNullElse(parts.group("user"), "default")),
                decode(Objects.requireNonNullElse(parts.group("password"), "")));
        http.query("SELECT 1");
        return new RemoteClickHouse(http, () -> {});
    }

    private static String decode(String text) {
        return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
    }

    @Override
    public String url() {
        return http.url();
    }

    @Override
    public String username() {
        return http.username();
    }

    @Override
    public String password() {
        return http.password();
    }

    @Override
    public String serverUrl(String database) {
        return http.serverUrl(database);
    }

    @Override
    public String query(String sql) {
        return http.query(sql);
    }

    @Override
    public String createDatabase() {
        String name = http.createDatabase();
        databases.add(name);
        return name;
    }

    @Override
    public void close() {
        try {
            for (String name = databases.poll(); name != null; name = databases.poll()) {
                http.query("DROP DATABASE IF EXISTS " + name);
            }
        } finally {
            stop.run();
        }
    }
}
