package io.github.clickhouselock.examples.reload;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpRequest.BodyPublisher;
import java.net.http.HttpRequest.BodyPublishers;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Base64;
import java.util.Set;

/** ClickHouse's HTTP interface, which takes a file as it is and parses it on the server. */
class ClickHouseHttp {
    // ClickHouse's error codes for text that it cannot parse, a value out of range, and a NULL where none may be.
    private static final Set<Long> BAD_DATA = Set.of(6L, 25L, 26L, 27L, 32L, 38L, 41L, 69L, 72L, 117L, 349L, 636L);

    private final HttpClient http =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    private final URI server;

    /** Takes {@code http://user:password@host:port/database}, as the lock component does. */
    ClickHouseHttp(String serverUrl) {
        server = URI.create(serverUrl);
    }

    String run(String sql) throws IOException, InterruptedException {
        return textOf(post(sql, BodyPublishers.noBody()));
    }

    void upload(String insert, Path file) throws IOException, InterruptedException {
        HttpResponse<String> response = post(insert, BodyPublishers.ofFile(file));
        if (BAD_DATA.contains(response.headers()
                .firstValueAsLong("X-ClickHouse-Exception-Code")
                .orElse(0))) {
            throw new BadFileException(response.body());
        }
        textOf(response);
    }

    private HttpResponse<String> post(String sql, BodyPublisher data) throws IOException, InterruptedException {
        URI uri = URI.create("%s://%s/?wait_end_of_query=1&database=%s&query=%s"
                .formatted(
                        server.getScheme(),
                        server.getRawAuthority()
                                .substring(server.getRawUserInfo().length() + 1),
                        server.getRawPath().substring(1),
                        URLEncoder.encode(sql, UTF_8)));
        String login = Base64.getEncoder().encodeToString(server.getUserInfo().getBytes(UTF_8));
        HttpRequest request = HttpRequest.newBuilder(uri)
                .header("Authorization", "Basic " + login)
                .timeout(Duration.ofMinutes(5))
                .POST(data)
                .build();
        return http.send(request, HttpResponse.BodyHandlers.ofString());
    }

    private static String textOf(HttpResponse<String> response) throws IOException {
        if (response.statusCode() != 200) {
            throw new IOException(response.body().strip());
        }
        return response.body().strip();
    }
}
