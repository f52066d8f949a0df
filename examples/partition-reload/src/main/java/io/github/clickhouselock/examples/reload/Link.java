package io.github.clickhouselock.examples.reload;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** The network between one node and ClickHouse, in which a {@link Trap} can hold a statement up. */
final class Link implements AutoCloseable {
    private static final Set<String> PER_HOP =
            Set.of("host", "connection", "content-length", "transfer-encoding", "expect", "upgrade", "keep-alive");
    private static final HttpClient HTTP =
            HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();

    static {
        // Or each answer takes 40 ms more.
        System.setProperty("sun.net.httpserver.nodelay", "true");
    }

    private final String node;
    private final URI server;
    private final List<Trap> traps;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer listener =
            HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);

    Link(String node, String serverUrl, List<Trap> traps) throws IOException {
        this.node = node;
        this.traps = traps;
        server = URI.create(serverUrl);
        listener.createContext("/", this::pass);
        listener.setExecutor(threads);
        listener.start();
    }

    String serverUrl() {
        return "http://%s@127.0.0.1:%s%s"
                .formatted(server.getRawUserInfo(), listener.getAddress().getPort(), server.getRawPath());
    }

    private void pass(HttpExchange call) throws IOException {
        try (call) {
            byte[] body = call.getRequestBody().readAllBytes();
            String sql = new String(body, UTF_8);
            Trap trap = traps.stream()
                    .filter(each -> each.catches(node, sql))
                    .findFirst()
                    .orElse(null);
            if (trap != null) {
                trap.awaitOpening();
            }
            HttpResponse<byte[]> answer = send(call, body);
            if (trap != null) {
                trap.answered(answer.statusCode() == 200);
            }
            answer.headers().map().forEach((name, values) -> {
                if (isPassedOn(name)) {
                    call.getResponseHeaders().put(name, values);
                }
            });
            call.sendResponseHeaders(answer.statusCode(), answer.body().length == 0 ? -1 : answer.body().length);
            call.getResponseBody().write(answer.body());
        } catch (InterruptedException closed) {
            Thread.currentThread().interrupt();
        }
    }

    private HttpResponse<byte[]> send(HttpExchange call, byte[] body) throws IOException, InterruptedException {
        String address = server.getRawAuthority().replaceFirst(".*@", "");
        HttpRequest.Builder request = HttpRequest.newBuilder(
                        URI.create(server.getScheme() + "://" + address + call.getRequestURI()))
                .method(call.getRequestMethod(), HttpRequest.BodyPublishers.ofByteArray(body));
        call.getRequestHeaders().forEach((name, values) -> {
            if (isPassedOn(name)) {
                values.forEach(value -> request.header(name, value));
            }
        });
        return HTTP.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
    }

    private static boolean isPassedOn(String header) {
        return !PER_HOP.contains(header.toLowerCase(Locale.ROOT));
    }

    @Override
    public void close() {
        listener.stop(0);
        threads.shutdownNow();
    }
}
