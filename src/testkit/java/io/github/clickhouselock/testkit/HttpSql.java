package io.github.clickhouselock.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.URI;
import java.net.URLEncoder;
import java.util.Base64;
import java.util.UUID;

/** ClickHouse's HTTP interface with no driver in between, so that a test's checks share no code with what they check. */
record HttpSql(String url, String username, String password) {

    String query(String sql) {
        return query(sql, 60_000);
    }

    String query(String sql, int timeoutMillis) {
        try {
            var http = (HttpURLConnection) URI.create(url + "/").toURL().openConnection();
            http.setConnectTimeout(timeoutMillis);
            http.setReadTimeout(timeoutMillis);
            http.setRequestProperty("Authorization", basicAuth());
            // A pooled connection would be dead after a restart.
            http.setRequestProperty("Connection", "close");
            http.setDoOutput(true);
            try (OutputStream out = http.getOutputStream()) {
                out.write(sql.getBytes(UTF_8));
            }
            int status = http.getResponseCode();
            try (InputStream in = status == 200 ? http.getInputStream() : http.getErrorStream()) {
                String text = in == null ? "" : new String(in.readAllBytes(), UTF_8).strip();
                if (status != 200) {
                    throw new IllegalStateException("ClickHouse answered " + status + ": " + text);
                }
                return text;
            }
        } catch (IOException e) {
            throw new IllegalStateException("No answer from ClickHouse at " + url + ": " + e, e);
        }
    }

    String createDatabase() {
        String name = "test_" + UUID.randomUUID().toString().replace("-", "");
        query("CREATE DATABASE " + name);
        return name;
    }

    String serverUrl(String database) {
        return url.replace("://", "://" + encode(username) + ":" + encode(password) + "@") + "/" + encode(database);
    }

    private String basicAuth() {
        return "Basic " + Base64.getEncoder().encodeToString((username + ":" + password).getBytes(UTF_8));
    }

    private static String encode(String text) {
        return URLEncoder.encode(text, UTF_8).replace("+", "%20");
    }

    @Override
    public String toString() {
        return username + " at " + url;
    }
}
