package io.github.clickhouselock.examples.meltano;

import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import java.util.function.Consumer;
import org.apache.camel.builder.RouteBuilder;

/** Reads a high-water mark and copies what lies beyond it. Two loads that overlap would copy the same rows. */
final class LoadRoutes extends RouteBuilder {
    private final Consumer<String> sql;

    LoadRoutes(Consumer<String> sql) {
        this.sql = sql;
    }

    @Override
    public void configure() {
        from("direct:load")
                .routeId("load")
                .log("Camel asks for the lock")
                .policy(new ClickHouseLockPolicy("clickhouse-lock:{{state.id}}?timeout={{load.timeout:10m}}"))
                .process(exchange -> sql.accept(Warehouse.COPY_NEW_ORDERS))
                .log("Camel has copied the new orders")
                .end();
    }
}
