package io.github.clickhouselock.examples.nightly;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import org.apache.camel.builder.RouteBuilder;
import org.springframework.stereotype.Component;

/** Every node fires; the one that gets the lock runs the job, and the others skip it. */
@Component
class NightlyRoutes extends RouteBuilder {
    private final Warehouse warehouse;

    NightlyRoutes(Warehouse warehouse) {
        this.warehouse = warehouse;
    }

    @Override
    public void configure() {
        from("quartz:nightly?cron={{nightly.cron}}").to("direct:nightly");

        from("direct:nightly")
                .routeId("nightly")
                .policy(new ClickHouseLockPolicy(
                        "clickhouse-lock:nightly?timeout=0&onBusy=skip&holdAtLeast={{nightly.hold-at-least}}"))
                .process(exchange -> warehouse.snapshotRevenue(
                        getContext().getName(),
                        requireNonNull(exchange.getMessage().getHeader(ClickHouseLockHeaders.GUARD, String.class))))
                .log("${camelId} took the snapshot")
                .end();
    }
}
