package io.github.clickhouselock.simulation;

import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.engine.AcquireRequest;
import io.github.clickhouselock.engine.Outcome;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

@ParameterizedClass
@EnumSource(names = {"QUEUE", "KEEPER"})
class DistantWaitersTest extends TwoClientsOnVirtualTime {
    DistantWaitersTest(Protocol protocol) {
        super(protocol);
    }

    @Test
    void localWaitersFarFromTheServerAreAllToldThatTheLockIsBusy() {
        hold(a, exclusive());
        b.link().distance = ofMillis(100);
        // Most run out of time after the first has given up, and before its successor has heard from the server.
        List<CompletableFuture<Outcome>> waits = IntStream.range(0, 20)
                .mapToObj(i -> ask(
                        b,
                        new AcquireRequest(
                                exclusive().spec(), ofMillis(1000 + 30L * i).toNanos(), 0, 0)))
                .toList();
        for (CompletableFuture<Outcome> wait : waits) {
            assertThat(await(wait)).isInstanceOf(Outcome.Busy.class);
        }
    }
}
