package io.github.clickhouselock.examples.incremental;

import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.LongSupplier;
import org.apache.camel.Message;
import org.apache.camel.builder.RouteBuilder;

/** Copies the window of orders that follows a watermark, which is stored with the lock. Every node runs this route. */
final class SyncRoutes extends RouteBuilder {
    /** Fixed, so that a run which is repeated after a crash is the same load, and is skipped. */
    private static final long WINDOW = 500;

    private final LongSupplier highestId;

    SyncRoutes(LongSupplier highestId) {
        this.highestId = highestId;
    }

    @Override
    public void configure() {
        onException(RejectedExecutionException.class).handled(true).log("Stopped while waiting for the lock");

        from("timer:sync?period=500&synchronous=true")
                .routeId("sync")
                .policy(new ClickHouseLockPolicy("clickhouse-lock:orders"))
                .to("clickhouse-lock:orders?operation=readState")
                .process(exchange -> nextWindow(exchange.getMessage()))
                .filter(exchange -> exchange.getMessage().getHeader("last", Long.class) <= highestId.getAsLong())
                .setBody(simple("SELECT * FROM source WHERE id BETWEEN ${header.first} AND ${header.last}"))
                .to("clickhouse-lock:orders?operation=load&query=true&loadId=${header.first}-${header.last}")
                .log("Orders ${header.first} to ${header.last}: ${header.CamelClickHouseLockLoadOutcome}")
                .setBody(header("last").convertToString())
                .to("clickhouse-lock:orders?operation=writeState")
                .end()
                .end();
    }

    /** The body is the watermark, or null on the first run. */
    private static void nextWindow(Message message) {
        long watermark = message.getBody() == null ? 0 : message.getBody(Long.class);
        message.setHeader("first", watermark + 1);
        message.setHeader("last", watermark + WINDOW);
    }
}
