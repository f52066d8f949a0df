package io.github.clickhouselock.examples.incremental;

import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import java.util.concurrent.RejectedExecutionException;
import org.apache.camel.Message;
import org.apache.camel.builder.RouteBuilder;
import org.slf4j.LoggerFactory;

/** Copies the orders that lie beyond a watermark, which is stored with the lock. Every node runs this same route. */
final class SyncRoutes extends RouteBuilder {
    private final Sql sql;

    SyncRoutes(Sql sql) {
        this.sql = sql;
    }

    @Override
    public void configure() {
        onException(RejectedExecutionException.class).handled(true).log("Stopped while waiting for the lock");

        from("timer:sync?period=500&synchronous=true")
                .routeId("sync")
                .policy(new ClickHouseLockPolicy("clickhouse-lock:orders"))
                .to("clickhouse-lock:orders?operation=readState")
                .process(exchange -> copyNewOrders(exchange.getMessage()))
                .to("clickhouse-lock:orders?operation=writeState")
                .end();
    }

    /** The body is the old watermark, or null on the first run, and becomes the new one. */
    private void copyNewOrders(Message message) {
        long from = message.getBody() == null ? 0 : message.getBody(Long.class);
        // Fixed before the copy, so that an order which arrives meanwhile is left for the next run.
        long to = Math.max(from, Long.parseLong(sql.run("SELECT max(id) FROM {db}.source")));
        if (to > from) {
            sql.run("INSERT INTO {db}.orders SELECT * FROM {db}.source WHERE id > %s AND id <= %s AND %s"
                    .formatted(from, to, message.getHeader(ClickHouseLockHeaders.GUARD)));
            LoggerFactory.getLogger("sync").info("Copied orders {} to {}", from + 1, to);
        }
        message.setBody(Long.toString(to));
    }
}
