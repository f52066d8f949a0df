package io.github.clickhouselock;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import io.github.clickhouselock.camel.ClickHouseLockPolicy;
import io.github.clickhouselock.support.FaultProxy;
import io.github.clickhouselock.support.Fixture;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.camel.CamelContext;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code linger} on a real server. Its timing is pinned on virtual time, in {@code LingerTimingTest}. */
@ParameterizedClass
@EnumSource(names = {"QUEUE", "KEEPER"})
class LingerTest {
    private static final Duration LONGEST = Duration.ofMillis(100);

    @RegisterExtension
    final Fixture db;

    LingerTest(Protocol protocol) {
        db = new Fixture(protocol);
    }

    @Test
    void aRouteThatTakesOneLockForEachMessageSendsFewStatementsAndReleasesWhenItStops() throws Exception {
        FaultProxy proxy = db.proxy();
        List<Long> tokens = new ArrayList<>();
        try (CamelContext camel = new DefaultCamelContext()) {
            camel.addComponent("clickhouse-lock", db.component(proxy.url()));
            RouteBuilder.addRoutes(
                    camel,
                    routes -> routes.from("direct:in")
                            .policy(new ClickHouseLockPolicy("clickhouse-lock:sales?linger=100ms&synchronous=true"))
                            .process(exchange ->
                                    tokens.add(exchange.getIn().getHeader(ClickHouseLockHeaders.TOKEN, Long.class))));
            camel.start();
            ProducerTemplate template = camel.createProducerTemplate();
            IntStream.range(0, 1000).forEach(message -> template.sendBody("direct:in", message));
        }

        assertThat(tokens).hasSize(1000).isSorted().doesNotHaveDuplicates();
        assertThat(proxy.statements()).hasSizeLessThan(1000);
        Lease next = db.client("b").acquire(db.tryOnce("sales"));
        assertThat(next.abandoned()).isFalse();
        assertThat(next.token().getAsLong()).isGreaterThan(tokens.get(999));
    }

    @Test
    void stateIsKeptAcrossHoldsOfOneClaimAndOfTwoClients() throws Exception {
        List<LockClient> clients = List.of(db.client("a"), db.client("b"));
        for (int count = 0; count < 20; count++) {
            try (Lease lease =
                    clients.get(count / 5 % 2).acquire(db.request("sales").withLinger(LONGEST))) {
                assertThat(lease.readState()).isEqualTo(count == 0 ? null : "" + count);
                lease.writeState("" + (count + 1));
            }
        }
    }

    @Test
    void aGuardIsFalseOnceItsLeaseIsClosed() throws Exception {
        Lease lease = db.client("a").acquire(db.request("sales").withLinger(LONGEST));
        String guarded = "SELECT 1 WHERE " + lease.guard();
        lease.close();

        assertThatThrownBy(() -> db.server.query(guarded)).hasMessageContaining("the lease is gone");
    }

    @Test
    void whatCannotLingerIsRefusedWithTheReason() {
        LockRequest request = db.request("sales").withLinger(LONGEST);

        assertThatThrownBy(() -> request.withLinger(Duration.ofSeconds(1))).hasMessageContaining("use 100ms or less");
        assertThatThrownBy(() -> request.validate(Protocol.CLASSIC)).hasMessageContaining("queue or keeper");
        for (LockRequest odd :
                List.of(request.withPermits(2), request.withMode(LockMode.SHARED), request.withReleaseOnClose(false))) {
            assertThatThrownBy(() -> odd.validate(db.protocol)).hasMessageContaining("withLinger passes a lock");
        }
    }
}
