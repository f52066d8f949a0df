package io.github.clickhouselock.examples.reload;

import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import org.apache.camel.Message;
import org.apache.camel.builder.RouteBuilder;

/** Loads each file of a shared inbox as its month's partition. Every node runs these same routes. */
final class InboxRoutes extends RouteBuilder {
    // Short only so that the demo need not wait long for a dead node.
    private static final String LEASE = "lease=5s";

    private final Path home;
    private final WeatherTable table;

    InboxRoutes(Path home, WeatherTable table) {
        this.home = home;
        this.table = table;
    }

    @Override
    public void configure() {
        bindToRegistry("files", new ClickHouseIdempotentRepository("clickhouse-lock:inbox?" + LEASE));

        // Any other failure is not the file's fault, so the file stays in the inbox for another attempt.
        onException(BadFileException.class)
                .handled(true)
                .setHeader("folder", constant("error"))
                .setBody(exceptionMessage())
                .to("file:" + home.resolve("error") + "?fileName=${file:name}.reason.txt");

        // With the time in the key, a corrected file may have the name of one that was already handled.
        from("file:" + home.resolve("inbox") + "?readLock=idempotent&idempotentRepository=#files"
                        + "&idempotentKey=${file:name}-${file:modified}&move=../${header.folder}/${file:name}")
                .setHeader("folder", constant("archive"))
                .setHeader("month", simple("${file:name.noext}"))
                .policy(new ClickHouseLockPolicy("clickhouse-lock:weather?key=${header.month}&" + LEASE))
                .process(exchange -> reload(exchange.getMessage()))
                .end();
    }

    private void reload(Message message) throws IOException, InterruptedException {
        int month = WeatherTable.partitionOf(message.getHeader("month", String.class));
        long token = message.getHeader(ClickHouseLockHeaders.TOKEN, Long.class);
        String guard = message.getHeader(ClickHouseLockHeaders.GUARD, String.class);
        table.dropStagingBefore(month, token);
        table.replace(month, message.getBody(File.class).toPath(), token, guard);
    }
}
