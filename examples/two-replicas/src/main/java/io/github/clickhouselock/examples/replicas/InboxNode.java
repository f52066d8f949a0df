package io.github.clickhouselock.examples.replicas;

import io.github.clickhouselock.camel.ClickHouseIdempotentRepository;
import io.github.clickhouselock.camel.ClickHouseLockComponent;
import io.github.clickhouselock.load.LoadRejectedException;
import org.apache.camel.LoggingLevel;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;

/** One node, in the folder that has the inbox. Its argument is its {@code serverUrl}, and it ends with its standard input. */
public final class InboxNode extends RouteBuilder {
    @Override
    public void configure() {
        bindToRegistry("files", new ClickHouseIdempotentRepository("clickhouse-lock:inbox?lease=30s"));

        onException(LoadRejectedException.class)
                .handled(true)
                .log(LoggingLevel.WARN, "${exception.message}")
                .setHeader("folder", constant("rejected"))
                .setBody(exceptionMessage())
                .to("file:rejected?fileName=${header.path}.reason.txt");

        from("file:inbox?readLock=idempotent-changed&readLockMinAge=5s"
                        + "&idempotentRepository=#files&readLockRemoveOnCommit=true"
                        + "&preSort=true&maxMessagesPerPoll=2000" + "&move=../${header.folder}/${header.path}")
                .setHeader("folder", constant("done"))
                .setHeader("path", simple("${date:now:yyyy-MM-dd}/${exchangeId}/${file:name}"))
                .to("clickhouse-lock:events?operation=load&lease=30s&synchronous=false");
    }

    public static void main(String[] args) throws Exception {
        var locks = new ClickHouseLockComponent();
        locks.setServerUrl(args[0]);
        try (var camel = new DefaultCamelContext()) {
            camel.addComponent("clickhouse-lock", locks);
            camel.addRoutes(new InboxNode());
            camel.start();
            System.in.readAllBytes();
        }
    }
}
