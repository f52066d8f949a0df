package io.github.clickhouselock.store.connect;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.internal.Text;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A parsed {@code serverUrl}. Credentials are split off here, so that no later message can show them. {@code URI} cannot
 * do the splitting: it takes neither a list of hosts nor a password as people paste it.
 */
public final class ServerUrl {
    private static final Pattern FORM = Pattern.compile(
            "(?<scheme>https?|jdbc:(?:clickhouse|ch)(?::https?)?|clickhouse(?:s|db)?(?:\\+\\w+)?)://"
                    + "(?:(?<user>[^:?]*)(?::(?<password>[^?]*))?@)?"
                    + "(?<hosts>[^/?@]+)(?<path>/[^?@]*)?(?:\\?(?<query>.*))?",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern HOST = Pattern.compile("(?<name>[\\w.-]+|\\[[0-9a-fA-F:.]+])(?::(?<port>\\d{1,5}))?");
    private static final Set<String> TLS_PORTS = Set.of("8443", "443");

    private final List<String> endpoints = new ArrayList<>();
    private final Map<String, String> properties = new HashMap<>();
    private final String pathPrefix;
    private final @Nullable String database;

    public ServerUrl(String url) {
        Matcher parts = FORM.matcher(url.strip());
        if (!parts.matches()) {
            throw malformed();
        }
        readQuery(Objects.requireNonNullElse(parts.group("query"), ""));
        for (String credential : List.of("user", "password")) {
            if (parts.group(credential) != null) {
                properties.put(credential, decode(parts.group(credential)));
            }
        }
        List<String> segments = Stream.of(
                        Objects.requireNonNullElse(parts.group("path"), "").split("/", -1))
                .filter(segment -> !segment.isEmpty())
                .toList();
        pathPrefix = segments.stream()
                .limit(Math.max(0, segments.size() - 1))
                .map(segment -> "/" + segment)
                .collect(Collectors.joining());
        database = database(
                segments.isEmpty() ? null : decode(segments.get(segments.size() - 1)), properties.remove("database"));
        Boolean tls = TlsOptions.take(parts.group("scheme").toLowerCase(Locale.ROOT), properties);
        for (String host : parts.group("hosts").split(",", -1)) {
            endpoints.add(endpoint(host.strip(), tls));
        }
    }

    private void readQuery(String query) {
        for (String pair : query.split("&", -1)) {
            int equals = pair.indexOf('=');
            if (equals >= 1) {
                String name = pair.substring(0, equals);
                properties.put(name.equals("username") ? "user" : name, decode(pair.substring(equals + 1)));
            } else if (!pair.isEmpty()) {
                throw malformed();
            }
        }
    }

    private static @Nullable String database(@Nullable String inPath, @Nullable String inQuery) {
        if (inPath != null && inQuery != null && !inPath.equals(inQuery)) {
            throw new IllegalArgumentException("serverUrl names database " + Text.quote(inPath) + " in its path and "
                    + Text.quote(inQuery) + " in its query, and clients of the two would not exclude each other."
                    + " Remove one; releases up to 1.2.0 kept the locks in " + Text.quote(inPath));
        }
        return inPath != null ? inPath : inQuery;
    }

    /** {@code tls} is null when only the port can tell. */
    private static String endpoint(String host, @Nullable Boolean tls) {
        Matcher parts = HOST.matcher(host);
        if (!parts.matches() || (parts.group("port") != null && Integer.parseInt(parts.group("port")) > 65_535)) {
            throw malformed();
        }
        if (parts.group("name").contains("_")) {
            throw new IllegalArgumentException(
                    "The host in serverUrl has an underscore, which the JDBC driver cannot"
                            + " connect to. Use its IP address, or give it an alias without one, such as a Docker network alias");
        }
        String port = parts.group("port");
        boolean secure = tls != null ? tls : (port != null && TLS_PORTS.contains(port));
        String defaultPort = secure ? ":8443" : ":8123";
        return (secure ? "https://" : "http://") + host + (port == null ? defaultPort : "");
    }

    private static String decode(String text) {
        try {
            return URLDecoder.decode(text.replace("+", "%2B"), UTF_8);
        } catch (IllegalArgumentException mayQuoteThePassword) {
            throw malformed();
        }
    }

    private static IllegalArgumentException malformed() {
        return new IllegalArgumentException("serverUrl is not a ClickHouse URL (it is not shown, as it may hold a"
                + " password). Write http(s)://host:port/db, jdbc:clickhouse://host:port/db, jdbc:ch://host:port/db"
                + " or clickhouse://user:pass@host:port/db, and percent-encode '%' and '?' in a password");
    }

    /** Each server as {@code http(s)://host:port}. */
    public List<String> endpoints() {
        return List.copyOf(endpoints);
    }

    /** Where a proxy serves ClickHouse: empty, or the path before the database. */
    String pathPrefix() {
        return pathPrefix;
    }

    public @Nullable String database() {
        return database;
    }

    Map<String, String> properties() {
        return Map.copyOf(properties);
    }
}
