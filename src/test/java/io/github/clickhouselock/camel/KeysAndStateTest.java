package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockTimeoutException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.camel.Exchange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeysAndStateTest extends RouteTest {
    private List<String> heldNames() {
        return rival.list("sales").stream().map(LockInfo::name).toList();
    }

    private Exchange sendKeys(String uri, Object keys) {
        return template.send(uri, exchange -> exchange.getIn().setHeader("k", keys));
    }

    @Test
    void keysTakesEveryNameFromACollectionAnArrayOrTextAndGivesEachTokenAndGuard() throws Exception {
        routes(r -> r.from("direct:in").policy(lock("?keys=${header.k}")).process(exchange -> {
            Map<?, ?> tokens = exchange.getIn().getHeader(ClickHouseLockHeaders.TOKENS, Map.class);
            Map<?, ?> guards = exchange.getIn().getHeader(ClickHouseLockHeaders.GUARDS, Map.class);
            rival.list("sales")
                    .forEach(held -> assertThat(tokens.get(held.name())).isEqualTo(held.token()));
            steps.add(heldNames() + " "
                    + db.server.query("SELECT " + guards.get("sales:2") + ", "
                            + exchange.getIn().getHeader(ClickHouseLockHeaders.GUARD)));
        }));
        for (Object keys : List.of(List.of(2, 1, 2), new String[] {"2", "1"}, " 2, 1,2,")) {
            assertThat(sendKeys("direct:in", keys).getException()).isNull();
            assertThat(heldNames()).isEmpty();
        }
        assertThat(steps).hasSize(3).containsOnly("[sales:1, sales:2] 1\t1");
        assertThat(sendKeys("direct:in", List.of()).getException())
                .hasMessageContainingAll("keys=${header.k}", "empty");
        assertThat(sendKeys("direct:in", IntStream.range(0, 101).boxed().toList())
                        .getException())
                .hasMessageContaining("1 to 100");
    }

    @Test
    void oneBusyKeyLeavesNoneHeld() throws Exception {
        routes(r ->
                r.from("direct:in").policy(lock("?keys=a,b,c&timeout=200ms")).process(step("inside")));
        rival.acquire(db.request("sales:b"));
        assertThat(send("direct:in").getException())
                .isInstanceOf(LockTimeoutException.class)
                .hasMessageContaining("sales:b");
        assertThat(heldNames()).containsExactly("sales:b");
        assertThat(steps).isEmpty();
    }

    @Test
    void theLossOfOneKeyStopsTheSegment() throws Exception {
        routes(r -> r.from("direct:in")
                .policy(lock("?keys=a,b"))
                .process(exchange -> context.getComponent("clickhouse-lock", ClickHouseLockComponent.class)
                        .client()
                        .forceRelease("sales:b"))
                .to(SALES + "?keys=a,b&operation=renew")
                .process(step("rest")));
        assertThat(send("direct:in").getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).isEmpty();
        assertThat(rival.acquire(db.request("sales:a")).abandoned()).isTrue();
    }

    @Test
    void aGroupIsReenteredInPartButNeitherExtendedNorReleasedInPart() throws Exception {
        routes(r -> {
            r.from("direct:reenter")
                    .to(SALES + "?keys=a,b")
                    .to("direct:inner")
                    .process(exchange -> steps.add(heldNames().toString()))
                    .to(SALES + "?keys=b,a&operation=release")
                    .process(exchange -> steps.add(heldNames().toString()));
            r.from("direct:inner")
                    .policy(lock("?key=b"))
                    .process(exchange ->
                            steps.add(exchange.getIn().getHeader(ClickHouseLockHeaders.NAME, String.class)));
            r.from("direct:extend").to(SALES + "?key=b").to(SALES + "?keys=a,b");
            r.from("direct:part").to(SALES + "?keys=a,b").to(SALES + "?key=a&operation=release");
        });
        assertThat(send("direct:reenter").getException()).isNull();
        assertThat(steps).containsExactly("sales:b", "[sales:a, sales:b]", "[]");
        assertThat(send("direct:extend").getException()).hasMessageContaining("in one step with keys");
        assertThat(send("direct:part").getException()).hasMessageContaining("released together");
    }

    @Test
    void stateGoesFromTheBodyToTheNextHoldersBody() throws Exception {
        routes(r -> r.from("direct:in")
                .policy(lock("?key=jan"))
                .to(SALES + "?key=jan&operation=readState")
                .process(exchange -> steps.add(String.valueOf(exchange.getIn().getBody())))
                .setBody(r.header("k"))
                .to(SALES + "?key=jan&operation=writeState"));
        for (Object next : Arrays.asList(41, "it's é", null, "")) {
            assertThat(sendKeys("direct:in", next).getException()).isNull();
        }
        assertThat(steps).containsExactly("null", "41", "it's é", "null");
        assertThat(send(SALES + "?key=jan&operation=readState").getException()).hasMessageContaining("does not hold");
    }

    @Test
    void aCopyReadsStateAndDoesNotWriteIt() throws Exception {
        routes(r -> r.from("direct:in")
                .policy(lock(""))
                .to(SALES + "?operation=writeState")
                .multicast()
                .pipeline()
                .to(SALES + "?operation=readState")
                .process(exchange -> steps.add(exchange.getIn().getBody(String.class)))
                .to(SALES + "?operation=writeState"));
        assertThat(send("direct:in").getException()).hasMessageContaining("a copy cannot act for the holder");
        assertThat(steps).containsExactly("a,b");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ?keys=a&key=b                      | use one of the two
            ?keys=a&releaseOnCompletion=false  | end with their exchange
            ?keys=a&operation=status           | use key for this operation
            ?retention=1d                      | applies to a ClickHouseIdempotentRepository
            """)
    void aBadOptionFailsWhenTheRouteStarts(String options, String phrase) {
        assertThatThrownBy(() -> routes(r -> r.from("direct:in").to(SALES + options)))
                .hasStackTraceContaining(phrase);
    }

    @Test
    void classicTakesKeysAndRefusesStateAndTheRepositoryAtTheStart() throws Exception {
        ClickHouseLockComponent classic = db.component(db.server.url());
        classic.setProtocol("classic");
        classic.setTable(db.table + "_classic");
        context.addComponent("old", classic);
        assertThat(send("old:sales?keys=a,b&settle=30ms").getMessage().getHeaders())
                .containsEntry(ClickHouseLockHeaders.ACQUIRED, true)
                .containsEntry(ClickHouseLockHeaders.NAME, "sales:a,sales:b");
        assertThatThrownBy(() -> routes(r -> r.from("direct:a").to("old:sales?operation=readState")))
                .hasStackTraceContaining("Meltano's table");
        assertThatThrownBy(() -> routes(r -> r.from("direct:b")
                        .idempotentConsumer(r.body(), new ClickHouseIdempotentRepository("old:inbox"))
                        .log("new")))
                .hasStackTraceContaining("Meltano's table");
    }
}
