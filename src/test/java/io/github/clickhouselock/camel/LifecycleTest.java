package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Fixture.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.camel.hold.RouteHooks;
import io.github.clickhouselock.testkit.LocalClickHouse;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import org.apache.camel.Exchange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LifecycleTest extends RouteTest {
    @Test
    void stoppingARouteCancelsAndWithdrawsItsWaitersAndItCanStartAgain() throws Exception {
        routes(r -> {
            r.from("direct:policy")
                    .routeId("policy")
                    .policy(lock("?timeout=1h"))
                    .process(step("inside"));
            r.from("direct:producer").routeId("producer").to(SALES + "?timeout=1h");
        });
        Lease blocker = rival.acquire(db.request("sales"));
        for (String route : List.of("policy", "producer", "policy")) {
            CompletableFuture<Exchange> waiter = sendAsync("direct:" + route);
            await().until(() -> !rival.status("sales").waiters().isEmpty());
            assertThat(context.getRouteController().stopRoute(route, 20, TimeUnit.SECONDS, true))
                    .isTrue();
            assertThat(get(waiter).getException()).isInstanceOf(RejectedExecutionException.class);
            await().until(() -> rival.status("sales").waiters().isEmpty());
            context.getRouteController().startRoute(route);
        }
        blocker.close();
        assertThat(send("direct:policy").getException()).isNull();
        assertThat(steps).containsExactly("inside locked");
    }

    @Test
    void shutdownLetsTheHolderAndThoseBehindItFinishAndThenReleases() throws Exception {
        CompletableFuture<Void> inside = new CompletableFuture<>();
        CompletableFuture<Void> finish = new CompletableFuture<>();
        routes(r -> r.from("direct:in")
                .policy(lock("?timeout=1h"))
                .process(exchange -> {
                    inside.complete(null);
                    get(finish);
                })
                .process(step("last")));
        CompletableFuture<Exchange> holder = sendAsync("direct:in");
        get(inside);
        CompletableFuture<Exchange> waiter = sendAsync("direct:in");
        await().until(() -> RouteHooks.install(context).waits.size() == 1);
        CompletableFuture<Void> stopped = CompletableFuture.runAsync(context::stop);
        await().until(context::isStopping);
        finish.complete(null);
        assertThat(get(waiter).getException()).isNull();
        get(stopped);
        assertThat(get(holder).getException()).isNull();
        assertThat(steps).containsExactly("last locked", "last locked");
        assertThat(rival.list("*")).isEmpty();
    }

    @Test
    void startsWhileClickHouseIsDownAndRecovers() throws Exception {
        LocalClickHouse server = db.closing(LocalClickHouse.start());
        ClickHouseLockComponent component = new ClickHouseLockComponent();
        component.setServerUrl(server.serverUrl(server.createDatabase()));
        server.kill();
        context.addComponent("second", component);
        routes(r -> r.from("direct:in")
                .policy(new ClickHouseLockPolicy("second:sales?timeout=0"))
                .setBody(r.constant("ran")));
        assertThat(send("direct:in").getException())
                .isInstanceOf(LockStoreException.class)
                .hasMessageContaining("could not be reached");
        server.restart();
        await().until(() -> "ran".equals(send("direct:in").getMessage().getBody()));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        sales?timeuot=1s             | timeuot
        sales?timeout=-1s            | timeout is negative
        sales?timeout=soon           | write it like 30s
        sales?lease=1,5s             | is not a duration
        sales?lease=500ms            | use 1s or more
        sales?lease=25h              | the table's TTL allows
        sales?lease=2s&settle=1s     | three times the settle
        sales?onBusy=wait            | use one of fail, skip
        sales?operation=unlock       | forceRelease
        sales?operation=release      | takes no operation
        sales?permits=0              | use 1 to 1000
        sales?mode=shared&permits=2  | use one of the two
        sales?holdAtMost=0           | at least 1ms
        sales?key=                   | key is empty
        sales?key=${nonsense}        | nonsense
        ?timeout=1s                  | name is missing
        """)
    void aBadOptionFailsWhenTheRouteStarts(String uri, String phrase) {
        assertThatThrownBy(() -> routes(r -> r.from("direct:in")
                        .policy(new ClickHouseLockPolicy("clickhouse-lock:" + uri))
                        .log("x")))
                .hasStackTraceContaining(phrase);
    }

    @Test
    void classicRefusesSharingWhenTheRouteStarts() {
        ClickHouseLockComponent component = db.component(proxy.url());
        component.setProtocol("classic");
        context.addComponent("second", component);
        assertThatThrownBy(() -> routes(r -> r.from("direct:a").to("second:sales?permits=3")))
                .hasStackTraceContaining("only one holder per name");
    }

    @Test
    void aBadNameOrDatabaseFailsWhenTheRouteStarts() {
        assertThatThrownBy(() -> routes(r -> r.from("direct:a").to("clickhouse-lock:" + "é".repeat(513))))
                .hasStackTraceContaining("over the limit of 1024");
        ClickHouseLockComponent component = db.component(proxy.url());
        component.setDatabase("nowhere");
        context.addComponent("second", component);
        assertThatThrownBy(() -> routes(r -> r.from("direct:b").to("second:sales")))
                .hasStackTraceContaining("CREATE DATABASE");
    }

    @ParameterizedTest
    @CsvSource({
        "30s,30000",
        "5M,300000",
        "1h30m,5400000",
        "500ms,500",
        "30000,30000",
        "pt30s,30000",
        "1m500ms,60500",
        "1d,86400000",
        "5 min,300000",
        "30 s,30000",
        "1.5s,1500",
        "1 hour 30 Minutes,5400000"
    })
    void durationsReadAsDocumented(String text, long millis) {
        assertThat(OptionValues.duration("lease", text)).hasMillis(millis);
    }
}
