package io.github.clickhouselock.examples.reload;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Instant;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.apache.camel.Exchange;
import org.apache.camel.Message;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.impl.DefaultCamelContext;

/**
 * A Camel application in its own JVM. It prints an {@link Event} for each step and obeys two commands:
 * {@code <route> <month> <step to pause after>} and {@code resume}.
 */
public final class Worker {
    static final String SERVER_URL = "WEATHER_SERVER_URL";
    static final String RESUME = "resume";
    static final String NO_PAUSE = "-";
    private static final String PAUSE_AFTER = "pauseAfter";

    private final String name;
    private final Semaphore resumed = new Semaphore(0);

    private Worker(String name) {
        this.name = name;
    }

    public static void main(String[] args) throws Exception {
        new Worker(args[0]).run(Objects.requireNonNull(System.getenv(SERVER_URL), SERVER_URL));
    }

    private void run(String serverUrl) throws Exception {
        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(serverUrl);
        locks.setOwner(name);

        try (var table = new WeatherTable(serverUrl);
                var camel = new DefaultCamelContext()) {
            camel.addComponent("clickhouse-lock", locks);
            camel.addRoutes(new ReloadRoutes(WeatherFile.read(), table, this::onStep));
            camel.start();
            print(Step.READY, "is up as process " + ProcessHandle.current().pid());
            obey(camel.createProducerTemplate());
            // Input ends when the demo does; a paused load must not outlive it.
            camel.getShutdownStrategy().setTimeout(1);
        }
        System.exit(0);
    }

    private void obey(ProducerTemplate template) throws IOException {
        var commands = new BufferedReader(new InputStreamReader(System.in, UTF_8));
        for (String line = commands.readLine(); line != null; line = commands.readLine()) {
            if (line.equals(RESUME)) {
                resumed.release();
            } else {
                String[] words = line.split(" ", -1);
                var unused = reload(template, words[0], words[1], words[2]);
            }
        }
    }

    private CompletableFuture<?> reload(ProducerTemplate template, String route, String month, String pauseAfter) {
        print(Step.ASKED, "wants to reload " + month);
        return template.asyncSend(route, exchange -> {
                    exchange.getMessage().setHeader(ReloadRoutes.MONTH, month);
                    exchange.setProperty(PAUSE_AFTER, pauseAfter);
                })
                .whenComplete((exchange, error) -> {
                    Throwable failure = error != null ? error : exchange.getException();
                    if (failure == null) {
                        print(Step.DONE, "has finished " + month);
                    } else {
                        print(Step.FAILED, "failed on " + month + ": " + failure);
                    }
                });
    }

    private void onStep(Step step, Exchange exchange) {
        print(step, describe(step, exchange));
        if (step.name().equals(exchange.getProperty(PAUSE_AFTER))) {
            resumed.acquireUninterruptibly();
        }
    }

    private static String describe(Step step, Exchange exchange) {
        Message message = exchange.getMessage();
        Object lock = message.getHeader(ClickHouseLockHeaders.NAME);
        Object token = message.getHeader(ClickHouseLockHeaders.TOKEN);
        return switch (step) {
            case ENTERED ->
                "HOLDS " + lock + ", token " + token
                        + (message.getHeader(ClickHouseLockHeaders.ABANDONED, false, Boolean.class)
                                ? ", abandoned by its last holder"
                                : "");
            case DROPPED -> "dropped partition " + ReloadRoutes.month(exchange);
            case INSERTED ->
                "inserted " + message.getBody(WeatherFile.Batch.class).days().size() + " rows";
            case LEAVING -> "RELEASES " + lock;
            case REAPED ->
                "cleanup consumer: " + lock + " lost its holder " + message.getHeader(ClickHouseLockHeaders.OWNER)
                        + " (token " + token + ", since " + message.getHeader(ClickHouseLockHeaders.SINCE) + ")";
            default -> throw new IllegalArgumentException("The routes do not report " + step);
        };
    }

    private void print(Step step, String text) {
        System.out.println(new Event(Instant.now(), name, step, text).toLine());
    }
}
