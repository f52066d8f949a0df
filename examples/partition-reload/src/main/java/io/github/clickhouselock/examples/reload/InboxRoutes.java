package io.github.clickhouselock.examples.reload;

import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import io.github.clickhouselock.load.LoadRejectedException;
import java.nio.file.Path;
import org.apache.camel.LoggingLevel;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.model.RouteDefinition;

/** Loads the files of two shared folders, each exactly once. Every node runs these same routes. */
final class InboxRoutes extends RouteBuilder {
    // Short only so that the demo need not wait long for a dead node.
    private static final String LEASE = "lease=5s";

    private final Path home;

    InboxRoutes(Path home) {
        this.home = home;
    }

    @Override
    public void configure() {
        bindToRegistry("files", new ClickHouseIdempotentRepository("clickhouse-lock:inbox?" + LEASE));

        // Any other failure is not the file's fault, so the file stays where it is for another attempt.
        onException(LoadRejectedException.class)
                .handled(true)
                .log(LoggingLevel.WARN, "${exception.message}")
                .setHeader("folder", constant("error"))
                .setBody(exceptionMessage())
                .to("file:" + home.resolve("error") + "?fileName=${header.path}.reason.txt");

        inbox("months").to("clickhouse-lock:weather?operation=load&loadMode=replacePartitions&" + LEASE);
        inbox("years").to("clickhouse-lock:readings?operation=load&" + LEASE);
    }

    private RouteDefinition inbox(String folder) {
        return from("file:" + home.resolve(folder) + "?readLock=idempotent&idempotentRepository=#files"
                        + "&readLockRemoveOnCommit=true&move=../${header.folder}/${header.path}")
                .setHeader("folder", constant("archive"))
                // A folder for each file, so that a later one of the same name overwrites nothing.
                .setHeader("path", simple("${date:now:yyyy-MM-dd}/${exchangeId}/${file:name}"));
    }
}
