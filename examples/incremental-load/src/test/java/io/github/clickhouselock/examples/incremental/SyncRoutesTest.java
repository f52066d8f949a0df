package io.github.clickhouselock.examples.incremental;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.camel.ClickHouseLockHeaders;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.camel.builder.AdviceWith;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class SyncRoutesTest {
    private final Warehouse warehouse = new Warehouse();
    private final BlockingQueue<String> outcomes = new LinkedBlockingQueue<>();

    @Test
    void aRunThatEndsBeforeItsWatermarkDoublesNothing() throws Exception {
        warehouse.receiveOrders(700);
        try (var node = warehouse.newNode()) {
            AdviceWith.adviceWith(
                    node,
                    "sync",
                    false,
                    route -> route.weaveByToUri(".*writeState").replace().process(exchange -> {
                        outcomes.add(exchange.getMessage().getHeader(ClickHouseLockHeaders.LOAD_OUTCOME, String.class));
                        throw new IllegalStateException("The run ends before it stores its watermark");
                    }));
            node.start();
            assertThat(outcomes.take()).isEqualTo("loaded");
            assertThat(outcomes.take()).isEqualTo("skipped");
        }
        assertThat(warehouse.rowsWritten()).isEqualTo(500);

        warehouse.receiveOrders(400);
        try (var node = warehouse.startNode()) {
            warehouse.awaitRowsWritten(1000);
        }

        assertThat(warehouse.rowsWritten()).isEqualTo(1000);
        assertThat(warehouse.orders()).isEqualTo(1000);
    }
}
