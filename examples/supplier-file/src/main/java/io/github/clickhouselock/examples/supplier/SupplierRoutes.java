package io.github.clickhouselock.examples.supplier;

import java.nio.file.Path;
import org.apache.camel.builder.RouteBuilder;

/** Loads a supplier's files as they were saved. */
final class SupplierRoutes extends RouteBuilder {
    private final Path inbox;

    SupplierRoutes(Path inbox) {
        this.inbox = inbox;
    }

    @Override
    public void configure() {
        from("file:" + inbox)
                .to(
                        "clickhouse-lock:orders?operation=load&locale=de-DE&maxBadRows=10&column.id=Bestellnr&column.day=Datum&column.amount=Betrag&column.source=_load_id")
                .to("seda:loaded");
    }
}
