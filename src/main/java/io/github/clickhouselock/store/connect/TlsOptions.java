package io.github.clickhouselock.store.connect;

import io.github.clickhouselock.internal.Text;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The many ways in which ClickHouse's clients ask for TLS in a URL. */
final class TlsOptions {
    private static final Set<String> YES = Set.of("true", "1", "yes", "on", "y", "t", "https");
    private static final Set<String> NO = Set.of("false", "0", "no", "off", "n", "f", "http");
    private static final String ROOT_CERTIFICATE = "sslrootcert";

    private TlsOptions() {}

    /**
     * Whether the URL asks for TLS, or null if it does not say. Any request for it wins, so that a password is never
     * sent in clear text by mistake. It leaves in {@code parameters} only what the driver takes.
     */
    static @Nullable Boolean take(String scheme, Map<String, String> parameters) {
        if (scheme.matches(".*\\+(native|asynch)")) {
            throw new IllegalArgumentException("serverUrl names ClickHouse's native protocol, and the lock uses HTTP."
                    + " Write http://host:8123/db, or https://host:8443/db for TLS");
        }
        List<Boolean> wishes = new ArrayList<>();
        if (scheme.endsWith("https") || scheme.startsWith("clickhouses")) {
            wishes.add(true);
        } else if (scheme.endsWith("http") && !scheme.contains("+")) {
            // In SQLAlchemy's clickhouse+http, it names the interface, with or without TLS.
            wishes.add(false);
        }
        for (String name : List.of("protocol", "interface", "ssl", "secure")) {
            String value = parameters.remove(name);
            if (value != null) {
                wishes.add(isYes(name, value));
            }
        }
        takeVerification(parameters);
        if (wishes.isEmpty()) {
            return parameters.containsKey(ROOT_CERTIFICATE) ? Boolean.TRUE : null;
        }
        return wishes.contains(true);
    }

    private static boolean isYes(String name, String value) {
        String word = value.strip().toLowerCase(Locale.ROOT);
        if (!YES.contains(word) && !NO.contains(word)) {
            throw new IllegalArgumentException("It is unclear whether " + name + "=" + Text.quote(value)
                    + " in serverUrl asks for TLS; remove it, and start the URL with https:// or http://");
        }
        return YES.contains(word);
    }

    private static void takeVerification(Map<String, String> parameters) {
        for (String name : List.of("verify", "sslmode", "ca_cert")) {
            String value = parameters.remove(name);
            String word = value == null ? "strict" : value.strip().toLowerCase(Locale.ROOT);
            if (NO.contains(word) || word.equals("none")) {
                throw new IllegalArgumentException(
                        name + " in serverUrl switches off the check of the server's certificate,"
                                + " which the JDBC driver cannot do. Remove it, and trust the certificate with sslrootcert=/path/ca.pem");
            }
            if (value != null && !YES.contains(word) && !word.equals("strict") && !name.equals("sslmode")) {
                parameters.putIfAbsent(ROOT_CERTIFICATE, value);
            }
        }
    }
}
