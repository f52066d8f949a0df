package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.Lease;
import io.github.clickhouselock.LockInfo;
import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.LockStatus;
import io.github.clickhouselock.support.Fixture;
import java.io.IOException;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.camel.Exchange;
import org.apache.camel.ExchangePattern;
import org.apache.camel.Processor;
import org.apache.camel.component.mock.MockEndpoint;
import org.junit.jupiter.api.Test;

class ProducerTest extends RouteTest {
    @Test
    void acquiresRenewsAndReleasesWithoutTouchingTheBody() throws Exception {
        List<Instant> expiries = new CopyOnWriteArrayList<>();
        routes(r -> r.from("direct:in")
                .to(SALES)
                .process(exchange -> expiries.add(Fixture.expiry(rival, "sales")))
                .to(SALES + "?operation=renew")
                .process(exchange -> expiries.add(Fixture.expiry(rival, "sales")))
                .process(step("work"))
                .to(SALES + "?operation=RELEASE")
                .process(step("after")));
        Exchange result = send("direct:in");
        assertThat(result.getException()).isNull();
        assertThat(result.getMessage().getBody()).isEqualTo("a,b");
        assertThat(steps).containsExactly("work locked", "after free");
        assertThat(expiries.get(1)).isAfter(expiries.get(0));
    }

    @Test
    void theLockEndsWithItsOwnExchangeNotWithASedaCopy() throws Exception {
        routes(r -> r.from("direct:in")
                .to(SALES)
                .to(ExchangePattern.InOnly, "seda:never")
                .process(RouteTest::fail));
        assertThat(send("direct:in").getException()).isInstanceOf(IOException.class);
        assertThat(isLocked()).isFalse();
    }

    @Test
    void aCopyCannotReleaseForTheHolder() throws Exception {
        routes(r -> {
            r.from("direct:in")
                    .to(SALES)
                    .wireTap("direct:tap")
                    .process(exchange -> await().until(() -> !steps.isEmpty()))
                    .process(step("holder"));
            r.from("direct:tap")
                    .doTry()
                    .to(SALES + "?operation=release")
                    .doCatch(IllegalStateException.class)
                    .process(step("refused"));
        });
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("refused locked", "holder locked");
    }

    @Test
    void headersNeverDecideWhoHolds() throws Exception {
        Lease lease = rival.acquire(db.request("sales"));
        Processor forge = exchange -> exchange.getIn()
                .setHeaders(new HashMap<>(Map.of(
                        ClickHouseLockHeaders.ID,
                        lease.id(),
                        ClickHouseLockHeaders.ACQUIRED,
                        true,
                        ClickHouseLockHeaders.TOKEN,
                        1L)));
        template.send(SALES + "?operation=release", forge);
        assertThat(template.send(SALES + "?timeout=0&onBusy=skip", forge)
                        .getMessage()
                        .getHeaders())
                .containsEntry(ClickHouseLockHeaders.ACQUIRED, false)
                .doesNotContainKeys(ClickHouseLockHeaders.ID, ClickHouseLockHeaders.TOKEN);
        lease.renew();
    }

    @Test
    void aLockCanOutliveItsExchangeAndBeReleasedByAnother() {
        Object id = send(SALES + "?releaseOnCompletion=false").getMessage().getHeader(ClickHouseLockHeaders.ID);
        Instant expiry = Fixture.expiry(rival, "sales");
        template.sendBodyAndHeader(SALES + "?operation=renew&lockId=${header.id}", "", "id", id);
        assertThat(Fixture.expiry(rival, "sales")).isAfter(expiry);
        assertThat(isLocked()).isTrue();
        template.sendBodyAndHeader(SALES + "?operation=release&lockId=${header.id}", "", "id", id);
        assertThat(isLocked()).isFalse();
        assertThatThrownBy(() ->
                        template.sendBodyAndHeader(SALES + "?operation=release&lockId=${header.id}", "", "id", id))
                .hasCauseInstanceOf(LockLostException.class);
    }

    @Test
    void aLockSurvivesTheEvictionOfItsProducer() throws Exception {
        routes(r -> r.from("direct:in")
                .toD("clickhouse-lock:${header.none}sales", -1)
                .process(step("work"))
                .toD(SALES + "?operation=release", -1)
                .process(step("after")));
        assertThat(send("direct:in").getException()).isNull();
        assertThat(steps).containsExactly("work locked", "after free");
    }

    @Test
    void statusListForceReleaseAndCleanup() throws Exception {
        rival.acquire(db.request("sales"));
        db.abandon("sales:old", "crashed");
        assertThat(template.requestBody(SALES + "?operation=status", "", LockStatus.class)
                        .holders())
                .extracting(LockInfo::owner)
                .containsExactly("rival");
        assertThat(template.requestBody(SALES + "?operation=list", "", List.class)
                        .size())
                .isEqualTo(2);
        assertThat(template.requestBody(SALES + "?operation=forceRelease", "kept"))
                .isEqualTo("kept");
        assertThat(isLocked()).isFalse();
        await().until(() -> template.requestBody("clickhouse-lock:*?operation=cleanup", "", List.class)
                        .size()
                == 1);
    }

    @Test
    void theConsumerEmitsOneExchangePerStaleLockInItsScope() throws Exception {
        db.abandon("other", "crashed");
        Lease dead = db.abandon("sales:1", "crashed");
        routes(r -> r.from(SALES + "?delay=50&initialDelay=0").to("mock:stale"));
        MockEndpoint stale = getMockEndpoint("mock:stale");
        stale.expectedMessageCount(1);
        stale.assertIsSatisfied();
        assertThat(stale.getExchanges().get(0).getMessage().getHeaders())
                .containsEntry(ClickHouseLockHeaders.NAME, "sales:1")
                .containsEntry(ClickHouseLockHeaders.OWNER, "crashed")
                .containsEntry(ClickHouseLockHeaders.TOKEN, dead.token().getAsLong())
                .containsKey(ClickHouseLockHeaders.SINCE);
        assertThat(rival.cleanup("*")).extracting(LockInfo::name).containsExactly("other");
    }
}
