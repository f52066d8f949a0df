package io.github.clickhouselock.examples.incremental;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class SyncRoutesTest {
    private final Warehouse warehouse = new Warehouse();
    private final AtomicBoolean failAfterCopy = new AtomicBoolean(true);

    @Test
    void repeatsARunThatFailedAfterItsCopyAndThenCopiesOnlyWhatIsNew() throws Exception {
        warehouse.receiveOrders(10);
        try (var node = warehouse.startNode(this::failOnce)) {
            warehouse.awaitRowsWritten(20);
        }
        assertThat(warehouse.orders()).isEqualTo(10);

        warehouse.receiveOrders(5);
        try (var node = warehouse.startNode(warehouse::query)) {
            warehouse.awaitRowsWritten(25);
        }

        assertThat(warehouse.rowsWritten()).isEqualTo(25);
        assertThat(warehouse.orders()).isEqualTo(15);
    }

    private String failOnce(String sql) {
        String answer = warehouse.query(sql);
        if (sql.startsWith("INSERT") && failAfterCopy.getAndSet(false)) {
            throw new IllegalStateException("The answer to the copy was lost");
        }
        return answer;
    }
}
