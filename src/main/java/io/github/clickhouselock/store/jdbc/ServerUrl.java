package io.github.clickhouselock.store.jdbc;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A parsed {@code serverUrl}. Credentials are split off here, so that no later message can show them. */
public final class ServerUrl {
    private static final Pattern FORM = Pattern.compile(
            "(?:jdbc:(?:clickhouse|ch):(?:(?<jdbc>https?):)?|(?<plain>https?):|clickhouse:)//"
                    + "(?:(?<user>[^:?]*)(?::(?<password>[^?]*))?@)?"
                    + "(?<hosts>[^/?@]+)(?:/(?<database>[^/?@]*))?(?:\\?(?<query>.*))?",
            Pattern.CASE_INSENSITIVE);
    private static final Pattern HOST = Pattern.compile("(?:[\\w.-]+|\\[[0-9a-fA-F:.]+])(?::(?<port>\\d{1,5}))?");

    private final List<String> endpoints = new ArrayList<>();
    private final Map<String, String> properties = new HashMap<>();
    private final @Nullable String database;

    public ServerUrl(String url) {
        Matcher parts = FORM.matcher(url.strip());
        if (!parts.matches()) {
            throw malformed();
        }
        readQuery(parts.group("query"));
        for (String credential : List.of("user", "password")) {
            if (parts.group(credential) != null) {
                properties.put(credential, decode(parts.group(credential)));
            }
        }
        String inQuery = properties.remove("database");
        String inPath = parts.group("database");
        database = inPath == null || inPath.isEmpty() ? inQuery : decode(inPath);
        List<@Nullable String> hints = Arrays.asList(
                parts.group("jdbc"),
                parts.group("plain"),
                properties.remove("protocol"),
                properties.remove("ssl"),
                properties.remove("secure"));
        boolean tls = hints.stream().anyMatch(hint -> "https".equalsIgnoreCase(hint) || "true".equalsIgnoreCase(hint));
        for (String host : parts.group("hosts").split(",", -1)) {
            endpoints.add(endpoint(host.strip(), tls));
        }
    }

    private void readQuery(@Nullable String query) {
        if (query == null || query.isEmpty()) {
            return;
        }
        for (String pair : query.split("&", -1)) {
            int equals = pair.indexOf('=');
            if (equals < 1) {
                throw malformed();
            }
            properties.put(pair.substring(0, equals), decode(pair.substring(equals + 1)));
        }
    }

    private static String endpoint(String host, boolean tls) {
        Matcher parts = HOST.matcher(host);
        if (!parts.matches() || (parts.group("port") != null && Integer.parseInt(parts.group("port")) > 65_535)) {
            throw malformed();
        }
        String defaultPort = tls ? ":8443" : ":8123";
        return (tls ? "https://" : "http://") + host + (parts.group("port") == null ? defaultPort : "");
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

    public @Nullable String database() {
        return database;
    }

    Map<String, String> properties() {
        return Map.copyOf(properties);
    }
}
