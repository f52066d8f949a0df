package io.github.clickhouselock.examples.reload;

import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import java.util.function.BiConsumer;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.apache.camel.builder.RouteBuilder;

/** Replaces the partition that the {@code month} header names. That takes several statements, so it needs a lock. */
final class ReloadRoutes extends RouteBuilder {
    static final String LOCKED = "direct:reload";
    static final String UNLOCKED = "direct:replaceMonth";
    static final String MONTH = "month";

    private final WeatherFile file;
    private final WeatherTable table;
    private final BiConsumer<Step, Exchange> progress;

    ReloadRoutes(WeatherFile file, WeatherTable table, BiConsumer<Step, Exchange> progress) {
        this.file = file;
        this.table = table;
        this.progress = progress;
    }

    @Override
    public void configure() {
        // The lease is short only so that the demo need not wait long for a dead worker.
        from(LOCKED)
                .policy(new ClickHouseLockPolicy("clickhouse-lock:weather?key=${header.month}&lease=3s"))
                .process(report(Step.ENTERED))
                .to(UNLOCKED)
                .process(report(Step.LEAVING))
                .end();

        from(UNLOCKED)
                .process(exchange -> table.drop(month(exchange)))
                .process(report(Step.DROPPED))
                .setBody(exchange -> file.batches(month(exchange)))
                .split(body())
                .stopOnException()
                .process(exchange -> table.insert(exchange.getMessage().getMandatoryBody(WeatherFile.Batch.class)))
                .process(report(Step.INSERTED))
                .end();

        from("clickhouse-lock:weather?delay=500").process(report(Step.REAPED));
    }

    static String month(Exchange exchange) {
        return exchange.getMessage().getHeader(MONTH, String.class);
    }

    private Processor report(Step step) {
        return exchange -> progress.accept(step, exchange);
    }
}
