package io.github.clickhouselock.examples.meltano;

import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import org.apache.camel.builder.RouteBuilder;

/** Copies the orders beyond Meltano's bookmark, then advances the bookmark so that Meltano need not copy them again. */
final class LoadRoutes extends RouteBuilder {
    private final Sql sql;

    LoadRoutes(Sql sql) {
        this.sql = sql;
    }

    @Override
    public void configure() {
        var bookmark = new Bookmark(sql, getContext().resolvePropertyPlaceholders("{{state.id}}"));

        // The copy stays outside the lock: Meltano fails if it has to wait 30 seconds to write its state.
        from("direct:load")
                .routeId("load")
                .setBody(exchange -> copyOrdersAfter(bookmark.read()))
                .log("Camel has copied the orders up to ${body}, and asks for the lock")
                .policy(new ClickHouseLockPolicy("clickhouse-lock:{{state.id}}?timeout={{load.timeout:30s}}"))
                .process(exchange -> bookmark.advanceTo(exchange.getMessage().getMandatoryBody(Long.class)))
                .end();
    }

    private long copyOrdersAfter(long from) {
        long to = Long.parseLong(sql.run("SELECT max(id) FROM {db}.source"));
        sql.run("INSERT INTO {db}.orders SELECT * FROM {db}.source WHERE id > %s AND id <= %s".formatted(from, to));
        return to;
    }
}
