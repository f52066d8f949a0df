package io.github.clickhouselock.examples.reload;

import java.io.File;
import java.nio.file.Path;
import org.apache.camel.builder.RouteBuilder;

/** The same load with no repository, no lock and no guard, to show what goes wrong. Do not copy this one. */
final class UnlockedRoutes extends RouteBuilder {
    private final Path home;
    private final WeatherTable table;

    UnlockedRoutes(Path home, WeatherTable table) {
        this.home = home;
        this.table = table;
    }

    @Override
    public void configure() {
        from("file:" + home.resolve("inbox") + "?move=../archive")
                .setHeader("month", simple("${file:name.noext}"))
                .process(exchange -> table.replace(
                        WeatherTable.partitionOf(exchange.getMessage().getHeader("month", String.class)),
                        exchange.getMessage().getBody(File.class).toPath(),
                        ProcessHandle.current().pid(),
                        "true"));
    }
}
