package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.LockLostException;
import io.github.clickhouselock.support.Rows;
import org.apache.camel.Exchange;
import org.apache.camel.Processor;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** An exchange succeeds only if the guarded mutation that it sent has finished. */
class GuardedMutationTest extends RouteTest {
    private final Rows rows = Rows.create(db);

    private Exchange sendThrough(boolean policy, String options, double seconds) throws Exception {
        Processor delete = exchange -> {
            rows.delete(seconds, exchange.getMessage().getHeader(ClickHouseLockHeaders.GUARD, String.class));
            steps.add("accepted");
        };
        routes(route -> {
            if (policy) {
                route.from("direct:in").policy(lock(options)).process(delete);
            } else {
                route.from("direct:in").to(SALES + options).process(delete);
            }
        });
        return send("direct:in");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theExchangeEndsAfterItsMutation(boolean policy) throws Exception {
        assertThat(sendThrough(policy, "", 0.2).getException()).isNull();
        assertThat(rows.count()).isZero();
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void theExchangeFailsIfItsMutationDoesNotFinish(boolean policy) throws Exception {
        rows.stall();
        assertThat(sendThrough(policy, "?holdAtMost=1500ms", 0).getException()).isInstanceOf(LockLostException.class);
        assertThat(steps).containsExactly("accepted");
        assertThat(rows.unfinishedMutations()).isZero();
    }
}
