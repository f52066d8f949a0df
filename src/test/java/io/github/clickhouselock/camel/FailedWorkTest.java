package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.LockHistoryEntry;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import org.apache.camel.CamelContext;
import org.junit.jupiter.api.Test;

class FailedWorkTest extends RouteTest {
    @Override
    protected CamelContext createCamelContext() throws Exception {
        CamelContext created = super.createCamelContext();
        ((ClickHouseLockComponent) created.hasComponent(ClickHouseLockComponent.SCHEME)).setHistory("1d");
        return created;
    }

    @Test
    void historyTellsAHoldWhoseExchangeFailed() throws Exception {
        routes(r -> {
            r.from("direct:good")
                    .policy(lock("?key=good"))
                    .doTry()
                    .process(RouteTest::fail)
                    .doCatch(IOException.class)
                    .log("recovered")
                    .end();
            r.from("direct:policy")
                    .policy(lock("?key=policy&synchronous=true"))
                    .process(RouteTest::fail)
                    .end();
            r.from("direct:aside")
                    .errorHandler(r.deadLetterChannel("mock:dead"))
                    .policy(lock("?key=aside"))
                    .process(RouteTest::fail)
                    .end();
            r.from("direct:producer").to(SALES + "?key=producer").process(RouteTest::fail);
        });
        List.of("good", "policy", "aside", "producer").forEach(route -> send("direct:" + route));

        LockClient client = context.getComponent(ClickHouseLockComponent.SCHEME, ClickHouseLockComponent.class)
                .client();
        await().until(() -> client.history("sales", Instant.EPOCH).size() == 4);
        assertThat(client.history("sales", Instant.EPOCH))
                .allMatch(entry -> entry.outcome() == LockHistoryEntry.Outcome.RELEASED)
                .filteredOn(LockHistoryEntry::workFailed)
                .extracting(LockHistoryEntry::name)
                .containsExactlyInAnyOrder("sales:policy", "sales:aside", "sales:producer");
    }
}
