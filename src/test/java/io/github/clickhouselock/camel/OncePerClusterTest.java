package io.github.clickhouselock.camel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.github.clickhouselock.LockClient;
import io.github.clickhouselock.Protocol;
import io.github.clickhouselock.support.Fixture;
import io.github.clickhouselock.support.Slow;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import org.apache.camel.CamelContext;
import org.apache.camel.ProducerTemplate;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.impl.DefaultCamelContext;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Slow
class OncePerClusterTest {
    private static final int TICKS = 70;

    @ParameterizedTest
    @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "CLASSIC")
    void threeNodesFiringTogetherRunEachTickExactlyOnce(Protocol protocol) throws Exception {
        Fixture db = new Fixture(protocol);
        List<Integer> runs = new CopyOnWriteArrayList<>();
        LockClient clock = db.client("clock");
        // The next tick comes when the last one's holdAtLeast is over; ending that by hand saves the wait.
        // By then a node that lost has also left the line, where it would make the lock look busy.
        CyclicBarrier together = new CyclicBarrier(
                3,
                () -> await().pollDelay(Duration.ZERO)
                        .pollInterval(Duration.ofMillis(2))
                        .until(() -> clock.forceRelease("job").isEmpty()
                                && clock.list("job").isEmpty()));
        Callable<Void> node = () -> {
            try (CamelContext context = new DefaultCamelContext()) {
                context.addComponent(ClickHouseLockComponent.SCHEME, db.component(db.server.url()));
                RouteBuilder.addRoutes(
                        context,
                        r -> r.from("direct:tick")
                                .policy(new ClickHouseLockPolicy(
                                        "clickhouse-lock:job?timeout=0&onBusy=skip&holdAtLeast=1m"))
                                .process(exchange -> runs.add(exchange.getIn().getBody(Integer.class))));
                context.start();
                ProducerTemplate template = context.createProducerTemplate();
                for (int tick = 0; tick < TICKS; tick++) {
                    together.await(20, TimeUnit.SECONDS);
                    template.sendBody("direct:tick", tick);
                }
            }
            return null;
        };
        ExecutorService nodes = Executors.newFixedThreadPool(3);
        try {
            for (Future<Void> finished : nodes.invokeAll(List.of(node, node, node))) {
                finished.get();
            }
        } finally {
            nodes.shutdownNow();
            clock.close();
        }
        assertThat(runs).isEqualTo(IntStream.range(0, TICKS).boxed().toList());
    }
}
