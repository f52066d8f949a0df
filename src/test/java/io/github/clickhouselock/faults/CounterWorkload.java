package io.github.clickhouselock.faults;

import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import java.net.URI;
import org.apache.camel.Exchange;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.RouteBuilder;

/** Adds one to a number kept as a lock's state, again and again. */
final class CounterWorkload extends RouteBuilder {
    static final String LOCK = "counter";
    private static final String URI = "clickhouse-lock:" + LOCK;
    private static final int PAUSE_MILLIS = 200;

    private final Journal journal;

    CounterWorkload(Journal journal) {
        this.journal = journal;
    }

    @Override
    public void configure() {
        errorHandler(noErrorHandler());
        from("direct:increment")
                .policy(new ClickHouseLockPolicy(URI))
                .to(URI + "?operation=readState")
                .process(exchange -> {
                    long next = parse(exchange.getMessage().getBody(String.class)) + 1;
                    exchange.setProperty("value", next);
                    exchange.getMessage().setBody(Long.toString(next));
                    journal.incrementing(token(exchange), next);
                })
                .to(URI + "?operation=writeState")
                .process(exchange -> journal.incremented(token(exchange), exchange.getProperty("value", Long.class)));
    }

    void begin(ProducerTemplate template, Senders senders) {
        senders.start(random -> {
            Exception failure =
                    template.send("direct:increment", exchange -> {}).getException();
            if (failure != null && !Senders.isPromised(failure)) {
                journal.error(LOCK, failure);
            }
            Senders.pause(random.nextInt(2 * PAUSE_MILLIS));
        });
    }

    static long parse(String state) {
        return state == null ? 0 : Long.parseLong(state);
    }

    private static long token(Exchange exchange) {
        return exchange.getMessage().getHeader(ClickHouseLockHeaders.TOKEN, Long.class);
    }
}
