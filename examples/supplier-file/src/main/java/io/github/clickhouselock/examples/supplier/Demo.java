package io.github.clickhouselock.examples.supplier;

import static java.util.Objects.requireNonNull;

import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.testkit.ClickHouseServer;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.camel.impl.DefaultCamelContext;

/** Puts the supplier's file into the inbox, and shows what became of each row. */
public final class Demo {
    private Demo() {}

    public static void main(String[] args) throws Exception {
        ClickHouseServer server = ClickHouseServer.shared();
        String database = server.createDatabase();
        server.query("CREATE TABLE " + database
                + ".orders (id UInt32, day Date, amount Decimal(9, 2), source String) ENGINE = MergeTree ORDER BY id");
        Path inbox = Files.createTempDirectory(Files.createDirectories(Path.of(args[0])), "inbox");
        try (InputStream file = requireNonNull(Demo.class.getResourceAsStream("/bestellungen.csv"))) {
            Files.copy(file, inbox.resolve("bestellungen.csv"));
        }

        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(server.serverUrl(database));
        try (var camel = new DefaultCamelContext()) {
            camel.addComponent("clickhouse-lock", locks);
            camel.addRoutes(new SupplierRoutes(inbox));
            camel.start();
            requireNonNull(camel.createConsumerTemplate().receive("seda:loaded", 60_000), "The file was not loaded");
        }

        System.out.println("Loaded:\n" + server.query("SELECT * FROM " + database + ".orders ORDER BY id"));
        System.out.println("Kept as bad:\n"
                + server.query(
                        "SELECT line, column, value, reason FROM " + database + ".camel_lock_rejects ORDER BY line"));
        String totals = server.query("SELECT count(), sum(amount), (SELECT groupArray(line) FROM " + database
                + ".camel_lock_rejects) FROM " + database + ".orders");
        if (!totals.equals("3\t3324.4\t[6,7]")) {
            throw new IllegalStateException(
                    "Expected 3 orders for 3324.40, and lines 6 and 7 kept, but found " + totals);
        }
    }
}
