package io.github.clickhouselock.faults;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.URI;
import java.util.Optional;

/** A statement that does not come from the component. */
final class PlainStatement {
    private PlainStatement() {}

    /** Says whether it ran. A fault on the link or a lost lease may stop it. */
    static boolean send(String url, String sql, int timeoutMillis) {
        return answer(url, sql, timeoutMillis).isPresent();
    }

    /** Empty if it did not run. */
    static Optional<String> answer(String url, String sql, int timeoutMillis) {
        try {
            var http = (HttpURLConnection) URI.create(url + "/").toURL().openConnection();
            http.setConnectTimeout(timeoutMillis);
            http.setReadTimeout(timeoutMillis);
            http.setDoOutput(true);
            try {
                http.getOutputStream().write(sql.getBytes(UTF_8));
                return http.getResponseCode() == HttpURLConnection.HTTP_OK
                        ? Optional.of(new String(http.getInputStream().readAllBytes(), UTF_8))
                        : Optional.empty();
            } finally {
                http.disconnect();
            }
        } catch (IOException fault) {
            return Optional.empty();
        }
    }
}
