package io.github.clickhouselock.faults;

import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import org.apache.camel.CamelContext;
import org.apache.camel.Exchange;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.RouteBuilder;

/** Delivers messages to an idempotent consumer, and accepts one when its exchange succeeds, as a broker does. The clock names them, so all workers want the same ones. */
final class KeyWorkload {
    static final String PREFIX = "key-";
    static final Duration RETENTION = Duration.ofDays(1);
    private static final long NEW_KEY_EVERY = TimeUnit.MILLISECONDS.toNanos(500);
    private static final int RECENT_KEYS = 16;
    private static final int PAUSE_MILLIS = 150;

    private final ProducerTemplate template;
    private final Journal journal;

    private record Message(String key, long asked, int millis, boolean succeeds) {}

    KeyWorkload(CamelContext context, Journal journal) throws Exception {
        this.journal = journal;
        template = context.createProducerTemplate();
        String uri = "clickhouse-lock:inbox?retention=" + RETENTION.toMillis() + "ms&lease=" + Workload.LEASE_MILLIS
                + "ms&timeout=5s";
        // Camel only logs what confirm throws.
        var repository = new ClickHouseIdempotentRepository(uri) {
            @Override
            public boolean confirm(Exchange exchange, String key) {
                super.confirm(exchange, key);
                journal.key(key, KeyEvent.Step.CONFIRMED, System.nanoTime());
                return true;
            }
        };
        RouteBuilder.addRoutes(
                context,
                r -> r.from("direct:message")
                        .errorHandler(r.noErrorHandler())
                        .idempotentConsumer(r.header("key"), repository)
                        .process(this::work));
    }

    private void work(Exchange exchange) {
        Message message = exchange.getIn().getBody(Message.class);
        journal.key(message.key(), KeyEvent.Step.STARTED, message.asked());
        Senders.pause(message.millis());
        if (message.succeeds()) {
            journal.key(message.key(), KeyEvent.Step.WORKED, System.nanoTime());
        } else {
            exchange.setException(new IOException("the work failed"));
        }
    }

    void begin(Senders senders) {
        senders.start(random -> {
            // The newest key is raced for. An older one is finished, or was given back or left by a dead worker.
            long age = random.nextBoolean() ? 0 : random.nextInt(RECENT_KEYS);
            int millis = random.nextInt(20) == 0 ? Workload.LEASE_MILLIS / 2 : random.nextInt(100);
            offer(PREFIX + (System.nanoTime() / NEW_KEY_EVERY - age), millis, random.nextInt(10) > 0);
            Senders.pause(random.nextInt(2 * PAUSE_MILLIS));
        });
    }

    /** Sends a message whose work takes this long, if it is not a duplicate. */
    void offer(String key, int millis, boolean succeeds) {
        long asked = System.nanoTime();
        journal.key(key, KeyEvent.Step.OFFERED, asked);
        Exception failure = template.send("direct:message", exchange -> {
                    exchange.getIn().setHeader("key", key);
                    exchange.getIn().setBody(new Message(key, asked, millis, succeeds));
                })
                .getException();
        if (failure == null) {
            journal.key(key, KeyEvent.Step.ACCEPTED, System.nanoTime());
        } else if (!(failure instanceof IOException) && !Senders.isPromised(failure)) {
            journal.error(key, failure);
        }
    }
}
