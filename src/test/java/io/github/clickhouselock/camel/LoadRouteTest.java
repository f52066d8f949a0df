package io.github.clickhouselock.camel;

import static io.github.clickhouselock.support.Warehouse.EVENTS;
import static io.github.clickhouselock.support.Warehouse.events;
import static io.github.clickhouselock.support.Warehouse.range;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockStoreException;
import io.github.clickhouselock.load.LoadBody;
import io.github.clickhouselock.load.LoadRequest;
import io.github.clickhouselock.load.Loader;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Gate;
import io.github.clickhouselock.support.Warehouse;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.ByteArrayInputStream;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.apache.camel.Exchange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoadRouteTest extends RouteTest {
    private final Warehouse tables = new Warehouse(db).with(EVENTS);
    private final String table = "clickhouse-lock:" + tables.name("events");
    private final String load = table + "?operation=load";
    private final String byHeader = load + "&loadId=${header.id}&format=CSVWithNames";

    @TempDir
    Path folder;

    private Exchange sendLoad(String uri, String id, Object body) {
        return template.send(uri, exchange -> {
            exchange.getIn().setHeader("id", id);
            exchange.getIn().setBody(body);
        });
    }

    @Test
    void aRoutesOptionsMapColumnsAndKeepBadRows() throws Exception {
        routes(r -> r.from("direct:in")
                .to(byHeader + "&locale=en-GB&maxBadRows=1&column.n=RAW(toInt32(Nr) + 1)&column.kind=_load_id"));

        Exchange loaded = sendLoad("direct:in", "a", "Nr,day\n1,01/02/2025\n2,never\n");

        assertThat(loaded.getMessage().getHeaders())
                .containsEntry(ClickHouseLockHeaders.LOAD_ROWS, 1L)
                .containsEntry(ClickHouseLockHeaders.LOAD_BAD_ROWS, 1L);
        assertThat(tables.sql("SELECT * FROM {t}events")).isEqualTo("2\t2025-02-01\ta");
    }

    @Test
    void aFileIsReadWherePreMoveHasPutIt() throws Exception {
        Files.writeString(folder.resolve("a.csv"), events(0, 3));
        routes(r -> r.from("file:" + folder + "?preMove=.busy&initialDelay=0")
                .to(load)
                .to("mock:done"));

        await().until(() -> getMockEndpoint("mock:done").getReceivedCounter() == 1);
        assertThat(tables.count("events")).isEqualTo(3);
    }

    @Test
    void aConsumedFileIsLoadedByItsNameAndCharset() throws Exception {
        Files.writeString(
                Files.createDirectories(folder.resolve("sub")).resolve("a.csv"),
                events(0, 3).replace("click", "é"),
                ISO_8859_1);
        routes(r -> r.from("file:" + folder + "?recursive=true&initialDelay=0&charset=ISO-8859-1")
                .to(load)
                .to("mock:done"));
        await().until(() -> getMockEndpoint("mock:done").getReceivedCounter() == 1);

        assertThat(getMockEndpoint("mock:done")
                        .getExchanges()
                        .get(0)
                        .getMessage()
                        .getHeaders())
                .containsEntry(ClickHouseLockHeaders.LOAD_OUTCOME, "loaded")
                .containsEntry(ClickHouseLockHeaders.LOAD_ROWS, 3L);
        assertThat(tables.sql("SELECT DISTINCT kind FROM {t}events")).isEqualTo("é");
        assertThat(db.server.query("SELECT id FROM " + db.qualified() + "_loads WHERE outcome = 'loaded'"))
                .isEqualTo("sub/a.csv");
    }

    @Test
    void everyKindOfBodyIsLoadedOnce() throws Exception {
        routes(r -> r.from("direct:cached").to(byHeader));
        List<Object> bodies = List.of(
                events(0, 1),
                events(1, 2).getBytes(UTF_8),
                new ByteArrayInputStream(events(2, 3).getBytes(UTF_8)),
                Files.writeString(folder.resolve("a"), events(3, 4)));
        for (int i = 0; i < bodies.size(); i++) {
            assertThat(sendLoad("direct:cached", "id" + i, bodies.get(i)).getException())
                    .isNull();
        }
        sendLoad(load + "&query=true&loadId=${header.id}", "q", "SELECT 4, today(), ''");
        sendLoad(
                byHeader + "&settings.input_format_skip_unknown_fields=1",
                "s",
                events(5, 6).replace("\n", ",x\n"));

        assertThat(sendLoad(byHeader, "id0", events(0, 1)).getMessage().getHeader(ClickHouseLockHeaders.LOAD_OUTCOME))
                .isEqualTo("skipped");
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6));
    }

    @Test
    void aStreamThatAFailedAttemptHasReadIsNotTakenForAnEmptyOne() {
        InputStream body = new ByteArrayInputStream(events(0, 2).getBytes(UTF_8));
        proxy.dropReply(sql -> sql.contains("FORMAT CSV"));

        assertThat(sendLoad(byHeader, "a", body).getException()).isInstanceOf(LockStoreException.class);
        assertThat(sendLoad(byHeader, "a", body).getException()).hasMessageContaining("has read this body");
    }

    @Test
    void loadsInsideAPolicyOnTheirTableReenterItAlsoFromAParallelSplit() throws Exception {
        routes(r -> {
            r.from("direct:in")
                    .policy(new ClickHouseLockPolicy(table))
                    .split(r.body())
                    .parallelProcessing()
                    .stopOnException()
                    .to(load + "&format=CSVWithNames&loadId=${exchangeProperty.CamelSplitIndex}")
                    .end()
                    .end();
            r.from("direct:shared")
                    .policy(new ClickHouseLockPolicy(table + "?mode=shared"))
                    .to(byHeader)
                    .end();
        });

        assertThat(sendLoad("direct:in", "", List.of(events(0, 2), events(2, 4), events(4, 6)))
                        .getException())
                .isNull();
        assertThat(tables.numbers("events")).isEqualTo(range(0, 6));
        assertThat(sendLoad("direct:shared", "a", events(6, 7)).getException())
                .hasMessageContaining("cannot run under a shared one");
    }

    @ParameterizedTest
    @CsvSource({
        "operation=load&key=x,only timeout and lease",
        "operation=load&onBusy=skip,only timeout and lease",
        "operation=load&query=true,needs a loadId",
        "operation=load&loadMode=merge,replacePartitions",
        "operation=load&settings.async_insert=1,cannot be changed",
        "loadId=x,add operation=load"
    })
    void aWrongOptionFailsTheStart(String options, String advice) {
        assertThatThrownBy(() -> routes(r -> r.from("direct:in").to(table + "?" + options)))
                .hasStackTraceContaining(advice);
    }

    @Test
    void theStaleLockConsumerFinishesADeadNodesLoadAndTheConsoleAndMetersShowLoads() throws Exception {
        FaultProxy link = db.proxy();
        Loader dying = db.closing(new Loader(db.client("dying", link)));
        Gate publish = link.holdRequest(sql -> sql.contains("MOVE PARTITION"));
        CompletableFuture.supplyAsync(() -> catchThrowable(() -> dying.load(
                LoadRequest.into(tables.name("events")),
                LoadBody.text(events(0, 4)).named("dead.csv"))));
        publish.awaitArrival();
        rival.list("*").forEach(claim -> rival.forceRelease(claim.name()));
        var meters = new SimpleMeterRegistry();
        context.getRegistry().bind("meters", meters);
        var console = new LockDevConsole();
        console.setCamelContext(context);
        assertThat(console.doCallText(Map.of())).contains("'dead.csv'", "PUBLISHING by dying");

        routes(r -> r.from(table + "?initialDelay=0").to("mock:stale"));

        // The rows first, because a listing can miss a table that is being renamed.
        await().until(() -> tables.count("events") >= 4 && tables.leftovers().isEmpty());
        assertThat(tables.numbers("events")).isEqualTo(range(0, 4));
        sendLoad(byHeader, "a", events(4, 6));
        assertThat(meters.get("clickhouse.lock.load")
                        .tag("outcome", "loaded")
                        .timer()
                        .count())
                .isEqualTo(1);
        assertThat(meters.get("clickhouse.lock.load.rows").counter().count()).isEqualTo(2);
        assertThat(console.doCallJson(Map.of()).get("clickhouse-lock.loads").toString())
                .contains("dead.csv", "LOADED");
    }
}
