package io.github.clickhouselock.examples.reload;

import io.github.clickhouselock.testkit.ClickHouseServer;
import java.nio.file.Path;
import org.apache.camel.builder.RouteBuilder;

/** A plain {@code INSERT} of each file, to show what goes wrong. Do not copy this one. */
final class UnlockedRoutes extends RouteBuilder {
    private final Path home;
    private final String database;

    UnlockedRoutes(Path home, String database) {
        this.home = home;
        this.database = database;
    }

    @Override
    public void configure() {
        ClickHouseServer server = ClickHouseServer.shared();
        from("file:" + home.resolve("months") + "?move=../archive")
                .process(exchange -> server.query("INSERT INTO " + database
                        + ".weather SETTINGS async_insert = 0 FORMAT CSVWithNames\n"
                        + exchange.getMessage().getBody(String.class)));
    }
}
