package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.LockLostException;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.camel.CamelContext;
import org.apache.camel.builder.LambdaRouteBuilder;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.Test;

/** What docs/testing.md shows users: routes, state, the repository and a loss, with no server. */
class MemoryRoutesTest {
    private final String url = "memory:" + UUID.randomUUID();

    private CamelContext node(LambdaRouteBuilder routes) throws Exception {
        ClickHouseLockComponent locks = new ClickHouseLockComponent();
        locks.setServerUrl(url);
        CamelContext camel = new DefaultCamelContext();
        camel.addComponent("clickhouse-lock", locks);
        RouteBuilder.addRoutes(camel, routes);
        camel.start();
        return camel;
    }

    @Test
    void stateAndFinishedKeysPassFromOneNodeToTheNext() throws Exception {
        LambdaRouteBuilder append = routes -> routes.from("direct:in")
                .idempotentConsumer(routes.header("id"), new ClickHouseIdempotentRepository("clickhouse-lock:inbox"))
                .policy(new ClickHouseLockPolicy("clickhouse-lock:orders"))
                .to("clickhouse-lock:orders?operation=readState")
                .setBody(routes.simple("${body}${header.id}"))
                .to("clickhouse-lock:orders?operation=writeState");
        List<Object> replies = new ArrayList<>();
        for (String id : List.of("a", "a", "b")) {
            try (CamelContext camel = node(append)) {
                replies.add(camel.createProducerTemplate().requestBodyAndHeader("direct:in", "duplicate", "id", id));
            }
        }

        assertThat(replies).containsExactly("a", "duplicate", "ab");
    }

    @Test
    void aForceReleaseOnTheComponentsOwnClientIsALossBeforeTheNextStep() throws Exception {
        List<String> steps = new CopyOnWriteArrayList<>();
        try (CamelContext camel = node(routes -> routes.from("direct:in")
                .policy(new ClickHouseLockPolicy("clickhouse-lock:sales"))
                .process(exchange -> exchange.getContext()
                        .getComponent("clickhouse-lock", ClickHouseLockComponent.class)
                        .client()
                        .forceRelease("sales"))
                .process(exchange -> steps.add("after the loss")))) {

            assertThat(camel.createProducerTemplate()
                            .send("direct:in", exchange -> {})
                            .getException())
                    .isInstanceOf(LockLostException.class);
            assertThat(steps).isEmpty();
        }
    }
}
